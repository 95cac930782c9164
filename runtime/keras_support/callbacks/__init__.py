"""Callbacks that save, log, evaluate and stop."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .checkpoints import Checkpoint, restore_as
    from .early_stopping import StopAtTarget, StopOnPlateau, StopWhen
    from .evaluations import read_eval_metrics
    from .fed_values import fed_value
    from .periodic import Periodic
    from .run_callbacks import EvaluateEvery, Profile, SaveEvery
    from .startup import Startup, StoredWeights, weights_loader
    from .step_callbacks import Recorded, SaveListener, StepCallback, record_in, with_weights
    from .step_timer import StepTimer
    from .summaries import Summaries, summarize_audio, write_summary
    from .training_callbacks import Evaluation, LogValues, StopAfterBatches, StopAtStep
    from .warm_start import VocabularyChange, WarmStart, init_from_checkpoint

__getattr__, __all__ = lazy_exports(__name__)
