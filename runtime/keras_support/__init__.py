"""What Keras 3 lacks to train a TF1 program on many workers with the numbers that it gave.

This holds what everyday converted code needs. The rest is in the subpackages that are named here.
"""

from typing import TYPE_CHECKING

from ._lazy import lazy_exports

if TYPE_CHECKING:
    from . import (
        callbacks,
        data,
        distribute,
        export,
        initializers,
        layers,
        losses,
        metrics,
        optimizers,
        python2,
        regularizers,
        v1,
    )
    from ._core.command_line import parse_known_flags
    from ._core.step import Mode, apply_to, collection, get_global_step, record, summarize
    from ._core.weights import (
        all_weights,
        regularization_loss,
        regularization_losses,
        trainable_weights,
        weight_name,
    )
    from ._distribute.gradients import gradients, gradients_like
    from ._distribute.updates import (
        assign,
        assign_add,
        assign_sub,
        scatter,
        summed,
        update_statistics,
    )
    from ._engine.callback_list import add_callbacks
    from ._engine.model import DistributedModel, ScopedModel
    from .callbacks import (
        Checkpoint,
        Evaluation,
        LogValues,
        Startup,
        StopAtStep,
        StoredWeights,
        Summaries,
        init_from_checkpoint,
    )
    from .data import (
        array_dataset,
        dataset_from,
        frame_dataset,
        load_csv_with_header,
        map_batches,
        read_mnist,
    )
    from .distribute import (
        current_task,
        fresh_seed,
        from_chief,
        grow_gpu_memory,
        in_fixed_order,
        moments,
        multi_worker_strategy,
        on_chief,
        refuse_tpu,
        replica_batches,
        replicas_in_scope,
        sequence_mask,
        sharded,
        shared_seed,
        wait_for_workers,
        whole_batch,
        whole_batch_size,
    )
    from .export import (
        PredictOutput,
        ServingInput,
        declare_signatures,
        export_model,
        parsing_serving_input,
        raw_serving_input,
        signature_input,
    )
    from .layers import BatchNormalization, Dropout
    from .metrics import (
        AUC,
        Accuracy,
        Mean,
        MeanAbsoluteError,
        MeanIoU,
        MeanSquaredError,
        Precision,
        Recall,
        RootMeanSquaredError,
        measure,
    )
    from .v1 import (
        AUTO_REUSE,
        canned,
        columns,
        embedding_lookup,
        embedding_lookup_sparse,
        get_layer,
        get_weight,
        keep_layer,
        name_scope,
        new_weight,
        safe_embedding_lookup_sparse,
        scalar,
        scoped,
        variable_scope,
    )

__version__ = "0.2.0"
__getattr__, __all__ = lazy_exports(__name__)
