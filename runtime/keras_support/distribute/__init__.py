"""The strategy, this worker's role, and values of the whole batch."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .._core.cluster import (
        input_context,
        multi_worker_strategy,
        refuse_tpu,
        replicas_in_scope,
        shared_seed,
        worker_index,
    )
    from .._core.communication import set_communication
    from .._core.effects import on_chief
    from .._core.meetings import alone, from_chief, wait_for_workers
    from .._core.seeds import fresh_seed
    from .._core.set_order import in_fixed_order
    from .._core.task import Task, current_task
    from .._distribute.batch_assumptions import whole_batch_size
    from .._distribute.grouping import replica_batches, sharded
    from .._distribute.replicas import (
        all_sum,
        average,
        moments,
        sequence_mask,
        whole_batch,
    )
    from .._distribute.single_batches import single_batches
    from .collectives import all_reduce
    from .devices import grow_gpu_memory, list_local_devices
    from .servers import ClusterMember

__getattr__, __all__ = lazy_exports(__name__)
