"""The findings of Session programs."""

from tfmigrate.base.findings import Code, Severity

GLOBAL_BATCH = Code(
    "TFM800",
    Severity.NOTE,
    "A fed batch is now the global batch",
    "Every worker runs the program's loop, prints and file writes. A training step divides its "
    "batch between the replicas, and computes what one device would. A step whose ops are not "
    "known to work row by row is computed whole on each replica, and logs that.",
    "Have all workers feed the same batches, and take the same steps and saves in the same order.",
    before="_, value = sess.run([train_op, loss], {x: batch})",
    after="value = model.train_batch(batch)",
)
WHOLE_BATCH = Code(
    "TFM801",
    Severity.NOTE,
    "A training step may be computed on the whole batch",
    "A loop is divided only if all its ops are known to work row by row. Every replica computes "
    "all rows of any other, such as one that steps through the examples. The numbers hold and the "
    "weights stay equal, but that loop gains nothing from more workers.",
    "Nothing, unless speed matters: then write the loop's work as ops on the whole batch.",
    before="lengths = tf.map_fn(tf.norm, rows)",
    after="lengths = tf.map_fn(tf.norm, rows)",
)
BY_NAME = Code(
    "TFM802",
    Severity.ERROR,
    "The program reaches into its graph",
    "A model has no graph to edit, and its ops may not have the names that TF1 made up for them.",
    "Build the model with its code and restore the checkpoint into it. Keep the tensors that you "
    "need in variables or attributes, and return those from a compiled step.",
    before='scores = sess.run("output/add_1:0", feed)',
)
GRAPH_DIFFERS = Code(
    "TFM808",
    Severity.WARNING,
    "A stored graph has other ops",
    "It computes the same, but ops that the program did not name itself may have other names.",
    "Name the inputs and outputs that a reader of the graph needs, with `name=`.",
    before='frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])',
    after='frozen = freeze(model, ["y"])',
)
SETTINGS_DROPPED = Code(
    "TFM803",
    Severity.WARNING,
    "A setting of the session is gone",
    "The strategy now places the work, and there is no session to configure, trace or connect to.",
    "Describe a cluster in TF_CONFIG, choose GPUs with CUDA_VISIBLE_DEVICES, and see `tf.config` "
    "for threads and memory and `tf.profiler` for traces.",
    before="sess = tf.Session(server.target, config=config)",
)
CHOSEN_BY_CALLER = Code(
    "TFM804",
    Severity.NOTE,
    "A step's results are chosen when it runs",
    "What was fetched is put together at run time, so the step returns a variable of the program, "
    "and is compiled once for each choice.",
    "To read better, write one step for each choice.",
    before="values = sess.run(fetches, feed)",
    after="values = eval_fetches(feed=feed)",
)
QUEUES = Code(
    "TFM805",
    Severity.ERROR,
    "A use of a queue was not converted",
    "A queue is now read before a step and filled after it, in Python. It has no place in a branch "
    "or a loop of the model, no timeout, and no runner of the program's own making.",
    "Fill a plain `tf.FIFOQueue` from a `threading.Thread` that calls `sess.run(enqueue, feed)`, "
    "and convert again.",
    before="queue = tf.FIFOQueue(8, tf.int32)\nrow = tf.cond(ready, queue.dequeue, lambda: 0)",
)
QUEUES_FED = Code(
    "TFM809",
    Severity.NOTE,
    "Each worker runs the threads that fill a queue",
    "Workers compare the batches that they take out. If several threads race to fill it, all train "
    "on the chief's batches, which are then sent to them. Any other difference stops them.",
    "Nothing. On a cluster, one thread and a FIFOQueue are the fastest: no batch need be sent.",
    before='queue = tf.FIFOQueue(8, [tf.float32], name="rows")',
    after="queue = FIFOQueue(8, [tf.float32])",
)
QUEUES_REPLACED = Code(
    "TFM807",
    Severity.NOTE,
    "Queue runners have no threads",
    "Examples come in the order that one thread gave them, or from each runner in turn. A shuffle "
    "draws other numbers, from a buffer of `min_after_dequeue` examples.",
    "Nothing. For speed, write the pipeline with tf.data and map in parallel.",
    before="images = tf.train.batch([image], 32, num_threads=4)",
    after="images = batched([image], 32)",
)
SHARED_NAMES = Code(
    "TFM810",
    Severity.NOTE,
    "Objects that shared the default graph get a model each",
    "Each had a session, and so weights, of its own, but TF1 numbered unnamed variables and layers "
    "across all of them. The models keep that numbering, so each finds its own in a checkpoint.",
    "Nothing is needed. Make the objects in the order in which they were made for the checkpoint.",
    before="self.sess = tf.Session()",
    after="model = FedModel(numbering=default_numbering)",
)
STAYS_TRACED = Code(
    "TFM812",
    Severity.NOTE,
    "A model keeps the form of a graph",
    "Its code could not be divided into `call` and steps that compute from their arguments. It "
    "runs once, as it stands, and each step names some of its results. The numbers are the same.",
    "Nothing is needed. The finding says what to change in the original for the other form.",
    before="outputs = sess.run(fetches, make_feed(batch))",
    after="outputs = model.eval_fetches(feed=make_feed(batch))",
)
SESSION_LEFT = Code(
    "TFM811",
    Severity.ERROR,
    "A session was left whole",
    "Part of its code could not be converted, and the rest would be of no use without that. So "
    "its graph has no model and its runs are no steps. The finding gives the reason.",
    "Open the session in code that no Estimator calls and Keras does not share, and give each "
    "`run` its fetches and feed as plain arguments.",
    before="def model_fn(features, labels, mode):\n    with tf.Session() as sess:\n        ...",
)
NO_OWNER = Code(
    "TFM806",
    Severity.ERROR,
    "Graph code has no single model",
    "TF1 put it in the process's default graph, which several modules or sessions share here.",
    "Build each model in one function, and pass it to the code that extends or runs it.",
    before="with tf.Session() as first, tf.Session() as second:\n    ...",
)
