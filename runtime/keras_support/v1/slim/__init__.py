"""The functions of slim and contrib.layers, with their arguments and defaults, on Keras layers."""

from typing import TYPE_CHECKING

from ..._lazy import lazy_exports

if TYPE_CHECKING:
    from .arg_scopes import (
        add_arg_scope,
        arg_scope,
        arg_scope_func_key,
        current_arg_scope,
        has_arg_scope,
    )
    from .datasets import Dataset, DatasetDataProvider, parallel_read
    from .decoders import (
        BackupHandler,
        BoundingBox,
        Image,
        ItemHandler,
        ItemHandlerCallback,
        LookupTensor,
        SparseTensor,
        Tensor,
        TFExampleDecoder,
    )
    from .layer_classes import (
        BatchNorm,
        BiasAdd,
        Conv1D,
        Conv2D,
        Conv2DTranspose,
        Conv3D,
        Conv3DTranspose,
        Convolution,
        EmbedSequence,
        FullyConnected,
        GroupNorm,
        InstanceNorm,
        LayerNorm,
        Repeat,
        SeparableConv2D,
        Stack,
    )
    from .plain_layers import (
        avg_pool2d,
        avg_pool3d,
        dropout,
        flatten,
        max_pool2d,
        max_pool3d,
        maxout,
        one_hot_encoding,
        repeat,
        softmax,
        stack,
    )
    from .slim_layers import (
        bias_add,
        conv1d,
        conv2d,
        conv2d_transpose,
        conv3d,
        conv3d_transpose,
        convolution,
        embed_sequence,
        fully_connected,
        linear,
        relu,
        relu6,
        separable_conv2d,
    )
    from .slim_norms import batch_norm, group_norm, instance_norm, layer_norm, unit_norm
    from .slim_variables import (
        add_model_variable,
        analyze_vars,
        collect_named_outputs,
        convert_collection_to_dict,
        filter_variables,
        get_local_variables,
        get_model_variables,
        get_trainable_variables,
        get_unique_variable,
        get_variables,
        get_variables_by_name,
        get_variables_by_suffix,
        get_variables_to_restore,
        last_dimension,
        local_variable,
        model_variable,
        variable,
    )
    from .training_steps import add_histogram_summary, add_scalar_summary, train_step

__getattr__, __all__ = lazy_exports(__name__)
