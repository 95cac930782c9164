"""TF1's own ways: scopes, collections, contrib, and graphs that are fed step by step."""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports

if TYPE_CHECKING:
    from .._core.step import existing_global_step
    from .._core.updated_weights import earlier_weights
    from .._core.weights import get_table
    from . import (
        canned,
        checkpoint_tools,
        columns,
        contrib_canned,
        contrib_columns,
        contrib_ops,
        crf,
        distributions,
        graph_tools,
        keras2_optimizers,
        layer_utils,
        layers,
        loss_scaling,
        nets,
        ops,
        pilutil,
        rnn,
        scoped,
        seq2seq,
        slim,
        structures,
        subclassing,
        tensor_summaries,
    )
    from .arrays import (
        appended,
        as_texts,
        by_position,
        in_nanoseconds,
        none_as_text,
        ragged_array,
        scalar,
        widened,
        with_none_as_text,
    )
    from .compiled_model import CompiledModel
    from .contrib_optimizers import (
        LARS,
        AdaMax,
        AdamW,
        AveragingOptimizer,
        LazyAdam,
        MomentumW,
        Nadam,
    )
    from .custom_optimizer import CustomOptimizer, update_kernel
    from .debugging import without_debugger, without_profiler
    from .decomposition import PCA, TruncatedSVD
    from .defined_functions import defun
    from .eager import implicit_gradients, implicit_value_and_gradients
    from .embeddings import embedding_lookup, embedding_lookup_sparse, safe_embedding_lookup_sparse
    from .evaluated_names import with_old_names
    from .experiments import Experiment
    from .extenders import add_metrics, forward_features
    from .extra_metrics import ExtraMetrics, MetricSpec
    from .fetching import to_numpy
    from .flags import parsed_on_first_read
    from .gradient_overrides import gradient_override_map, register_gradient
    from .graph_collections import (
        GraphKeys,
        add_to_collection,
        add_to_collections,
        get_collection,
        local_variables,
        model_variables,
        moving_average_variables,
    )
    from .graphs.events import (
        EventWriter,
        Summary,
        all_summaries,
        audio_summary,
        histogram_summary,
        image_summary,
        merge_summaries,
        scalar_summary,
        text_summary,
    )
    from .graphs.exporting import Endpoint, ModelExport, save_model
    from .graphs.fed_model import FedModel, traced, traced_model
    from .graphs.fed_queues import (
        FIFOQueue,
        PaddingFIFOQueue,
        QueueRunner,
        RandomShuffleQueue,
        add_queue_runner,
    )
    from .graphs.feeders import Coordinator
    from .graphs.feeds import SparseValue, model_input, optional_input, sparse_input
    from .graphs.final_summaries import FinalSummaries
    from .graphs.importing import import_meta_graph
    from .graphs.initializing import metrics_initializer, uninitialized_weights, weights_initializer
    from .graphs.iterators import Batches, output_shapes, output_types
    from .graphs.joined_batches import batched_in_turn, bucketed, bucketed_by_length, prefetched
    from .graphs.keras_layers import at_once, fed_learning_phase, predictions_of
    from .graphs.loop_callbacks import (
        FeedFrom,
        FinalValues,
        LogSpeed,
        LoopCallback,
        Request,
        SaveWeights,
        StopOnNaN,
        WriteSummaries,
    )
    from .graphs.meta_graphs import export_meta_graph
    from .graphs.monitoring import Monitor, Origin, Setup
    from .graphs.numbering import Numbering, default_numbering
    from .graphs.placement import placed_by
    from .graphs.queues import (
        batched,
        example_reader,
        file_reader,
        fixed_length_reader,
        line_reader,
        next_of,
        produce_files,
        produce_range,
        produce_slices,
    )
    from .graphs.saving import WeightSaver, weights_loader
    from .graphs.scipy_minimizer import ScipyMinimizer
    from .graphs.step_model import StepModel
    from .graphs.steps import compiled_step, run_updates, take_inputs
    from .graphs.stored_graphs import freeze, graph_of, load_export, operations_of
    from .heap_order import top_k
    from .hparams import HParams
    from .images import (
        resize_area,
        resize_bicubic,
        resize_bilinear,
        resize_images,
        resize_nearest_neighbor,
    )
    from .internal_ops import (
        assert_broadcastable,
        assert_like_cell,
        broadcast_weights,
        conv_output_length,
        data_files,
        fn_args,
        reduced_shape,
        remove_squeezable_dimensions,
    )
    from .legacy_seq2seq import rnn_decoder
    from .logs import log_every_n, log_first_n, log_if
    from .metric_learning import (
        contrastive_loss,
        npairs_loss,
        pairwise_distance,
        triplet_semihard_loss,
    )
    from .mixed_precision import (
        DynamicLossScale,
        FixedLossScale,
        LossScaleOptimizer,
        bfloat16_scope,
    )
    from .moving_averages import ExponentialMovingAverage, assign_moving_average
    from .outputs_model import FunctionModel, OutputsModel, signatures_of
    from .partitioners import (
        fixed_size_partitioner,
        min_max_variable_partitioner,
        variable_axis_size_partitioner,
    )
    from .projector import ProjectorConfig, visualize_embeddings
    from .recomputing import recompute_grad
    from .schedules import LinearCosineDecay
    from .scope_state import Scope, current_scope
    from .scoped_layer import ScopedLayer, get_layer, keep_layer
    from .scopes import AUTO_REUSE, make_template, name_scope, variable_scope
    from .sequence_losses import sequence_loss, stepwise_loss, stepwise_loss_by_example
    from .settings import RunSettings, settings_of
    from .tables import (
        index_table_from_file,
        index_table_from_tensor,
        index_to_string_table_from_file,
        index_to_string_table_from_tensor,
        keys_and_values,
    )
    from .train_ops import (
        ClippingOptimizer,
        clip_each_norm,
        multiply_gradients,
        optimize_loss,
        train_on,
    )
    from .variable_sharing import fresh_initializer, get_weight, new_weight, no_regularizer
    from .word_ids import WordIds

__getattr__, __all__ = lazy_exports(__name__)
