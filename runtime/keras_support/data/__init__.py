"""Datasets from arrays, frames and files."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .input_functions import dataset_from
    from .inputs import array_dataset, frame_dataset, in_scope, learn_dataset, map_batches
    from .prediction_rows import rows_of
    from .records import checkpoint_exists, read_events, read_records
    from .sample_data import (
        download_once,
        load_csv_with_header,
        load_csv_without_header,
        read_mnist,
    )
    from .step_iterators import StepIterator

__getattr__, __all__ = lazy_exports(__name__)
