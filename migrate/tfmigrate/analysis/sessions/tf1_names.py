"""TF1's names for sessions, and those of its names that add nothing to a graph."""

import functools

PLAIN_SESSIONS = ("tf.Session", "tf.InteractiveSession")
MONITORED_SESSION = "tf.train.MonitoredTrainingSession"
SINGULAR_SESSION = "tf.train.SingularMonitoredSession"
BARE_MONITORED_SESSION = "tf.train.MonitoredSession"
MONITORED_SESSIONS = (MONITORED_SESSION, SINGULAR_SESSION, BARE_MONITORED_SESSION)
SUPERVISOR = "tf.train.Supervisor"
OPENERS = (*PLAIN_SESSIONS, *MONITORED_SESSIONS, SUPERVISOR)
SUPERVISED_SESSIONS = ("managed_session", "prepare_or_wait_for_session")
TEST_SESSIONS = ("test_session", "cached_session", "session")
GRAPH, DEFAULT_GRAPH, RESET = "tf.Graph", "tf.get_default_graph", "tf.reset_default_graph"
DEFAULT_SESSION = "tf.get_default_session"
SAVER = "tf.train.Saver"
WRITERS = ("tf.summary.FileWriter", "tf.train.SummaryWriter")
ALL_WEIGHTS = (
    "tf.global_variables_initializer",
    "tf.initialize_all_variables",
    "tf.initializers.global_variables",
)
ALL_METRICS = (
    "tf.local_variables_initializer",
    "tf.initialize_local_variables",
    "tf.initializers.local_variables",
)
SOME_WEIGHTS = ("tf.variables_initializer", "tf.initialize_variables", "tf.initializers.variables")
VARIABLES = ("tf.Variable", "tf.get_variable")
QUEUES = (
    *(f"{x}.{kind}Queue" for x in ("tf", "tf.queue") for kind in ("FIFO", "PaddingFIFO")),
    *(f"{x}.RandomShuffleQueue" for x in ("tf", "tf.io", "tf.queue")),
    "tf.io.PaddingFIFOQueue",
)
SLIM_DATA = tuple(f"tf.contrib.slim{inner}" for inner in ("", ".data", ".python.slim.data"))
SLIM_LEARNING = ("tf.contrib.slim.learning", "tf.contrib.slim.python.slim.learning")
MODEL = "keras_support.v1.FedModel"
STEP_MODEL = "keras_support.v1.StepModel"
INPUTS = tuple(f"keras_support.v1.{kind}_input" for kind in ("model", "optional", "sparse"))
LOOP_CALLBACK = "keras_support.v1.LoopCallback"
LOOKUPS = ("get_tensor_by_name", "get_operation_by_name", "as_graph_element")
GRAPH_IMPORTS = ("tf.import_graph_def", "tf.graph_util.import_graph_def")
EXPORT_LOADERS = ("tf.saved_model.loader.load", "tf.saved_model.load")
LEARNING_PHASE = "keras_learning_phase:0"
COMPILED_STEP = "keras_support.v1.compiled_step"
# Until `drivers` runs, this argument of a session names its model.
MODEL_ARGUMENT = "tfmigrate_model"
# `with model.OPENED():` stands for a block that opened a session or a graph, until it is dissolved.
OPENED = "tfmigrate_opened"

_OUTSIDE_GRAPHS = """
    app flags logging gfile io.gfile compat python_io io.TFRecordWriter errors test config sysconfig
    keras.datasets keras.preprocessing keras.utils examples contrib.learn nest
    contrib.framework.nest
    contrib.training.HParams ConfigProto GPUOptions GraphOptions OptimizerOptions RunOptions
    RunMetadata Summary HistogramProto TensorShape Dimension as_dtype device set_random_seed
    random.set_random_seed random.set_seed get_logger SparseTensorValue Graph get_default_graph
    reset_default_graph get_default_session Session InteractiveSession summary.FileWriter
    summary.Summary saved_model graph_util python.client python.platform python.tools distribute
    autograph contrib.crf.viterbi_decode GraphDef NodeDef core io.write_graph load_op_library
    load_library make_ndarray contrib.framework.list_variables contrib.framework.load_checkpoint
    contrib.framework.load_variable
""".split()
_OUTSIDE_IN_TRAIN = """
    latest_checkpoint get_checkpoint_state checkpoint_exists list_variables load_variable
    load_checkpoint NewCheckpointReader Example SequenceExample Feature Features FeatureList
    FeatureLists BytesList FloatList Int64List ClusterSpec Server Coordinator start_queue_runners
    SummaryWriter summary_iterator write_graph global_step Supervisor MonitoredTrainingSession
    MonitoredSession SingularMonitoredSession ChiefSessionCreator StopAtStepHook
    replica_device_setter checkpoints_iterator queue_runner.start_queue_runners
""".split()
_OUTSIDE = (
    *(f"tf.{name}." for name in _OUTSIDE_GRAPHS),
    *(f"tf.train.{name}." for name in _OUTSIDE_IN_TRAIN),
    *(f"{module}.train_step." for module in SLIM_LEARNING),
    "tf.disable_",
    "tf.enable_",
)
_STATEFUL = (
    "tf.placeholder",
    "tf.sparse_placeholder",
    "tf.random",
    "tf.truncated_normal",
    *VARIABLES,
    *QUEUES,
)


def needs_model(name: str) -> bool:
    """Constants do as well without one. Inputs, variables and random numbers do not."""
    return name.startswith(_STATEFUL) and adds_to_graph(name)


@functools.lru_cache(maxsize=2**14)
def adds_to_graph(name: str) -> bool:
    """Whether a call of this outside name makes ops, or something that will."""
    if name in (*ALL_WEIGHTS, *ALL_METRICS, *SOME_WEIGHTS, *GRAPH_IMPORTS) or "tables_init" in name:
        return True
    setting = name.endswith(("_initializer", "_regularizer")) or ".initializers." in name
    library = name.startswith(("tf.", "keras.layers.", "tensorflow_"))
    return library and not setting and not f"{name}.".startswith(_OUTSIDE)
