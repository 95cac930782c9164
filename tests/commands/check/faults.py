"""Each fault, as an edit to a correct program: its code, severity, and what running it shows."""

from dataclasses import dataclass
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
AVERAGE = "tf.nn.compute_average_loss(losses, global_batch_size=TOTAL)"
WEIGHTED = "tf.reduce_sum(losses * y)"
ALL_REDUCE = "tf.distribute.get_replica_context().all_reduce"
UNIQUE = "tf.gather(model.table.value, tf.unique(sparse.values)[0])"
SCOPE = "with strategy.scope():\n"
LOOP = "for batch in batches:\n    train(batch)"
MODEL = "    model = Regression()\n"
OPTIMIZER = "    optimizer = keras.optimizers.SGD(0.1, momentum=0.5)\n"
BUILD = "    optimizer.build(model.trainable_variables)\n"
METRIC = "    seen = keras.metrics.Sum()\n"
DISTRIBUTED = "strategy.experimental_distribute_dataset(dataset)"
APPLY = "optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))"
DIRECT = {DISTRIBUTED: "dataset", "strategy.run(step, args=batch)": "step(*batch)"}


@dataclass
class Case:
    edits: dict
    code: str | None = None  # None for a correct program.
    severity: str | None = None
    error: str = ""  # Part of what the failing program prints.
    remedy: str = "correct"  # The case that it is compared with.

    def text(self, program):
        text = (PROGRAMS / program).read_text()
        for old, new in self.edits.items():
            assert text.count(old) == 1, old
            text = text.replace(old, new)
        return text


def _error(code, error, edits):
    return Case(edits, code, "error", error)


def _warning(code, edits):
    return Case(edits, code, "warning")


ON_REPLICAS = {
    "correct": Case({}),
    "built_late": Case({BUILD: ""}),
    "direct_step": _error(
        "TFM903", "PerReplica", {"strategy.run(step, args=batch)": "step(*batch)"}
    ),
    "direct_update": _error("TFM903", "strategy", {**DIRECT, BUILD: ""}),
    "update_in_cond": _error(
        "TFM920", "merge_call", {APPLY: f"tf.cond(loss > 0, lambda: {APPLY}, lambda: None)"}
    ),
    "update_in_if": _error("TFM920", "merge_call", {APPLY: f"if steps % 2 == 0:\n        {APPLY}"}),
    "update_in_python_if": Case({APPLY: f"if BATCH % 2 == 0:\n        {APPLY}"}),
    "accumulating": _error(
        "TFM920", "merge_call", {"momentum=0.5": "momentum=0.5, gradient_accumulation_steps=2"}
    ),
    "run_v2": _error("TFM904", "no attribute", {"strategy.run(": "strategy.experimental_run_v2("}),
    "model_outside": _error("TFM905", "", {SCOPE + MODEL: MODEL.lstrip() + SCOPE}),
    "optimizer_outside": _error(
        "TFM905", "", {OPTIMIZER + BUILD: "", SCOPE: OPTIMIZER.lstrip() + SCOPE}
    ),
    "scope_in_call": _error(
        "TFM906", "cross-replica", {"        offsets = ": f"        {SCOPE}            offsets = "}
    ),
    "not_distributed": _warning("TFM907", {DISTRIBUTED: "dataset"}),
    "local_batch": _warning("TFM908", {".batch(TOTAL)": ".batch(BATCH)"}),
    "runs_out": _error(
        "TFM909",
        "StopIteration",
        {LOOP: "iterator = iter(batches)\nfor _ in range(6):\n    train(next(iterator))"},
    ),
    "short_batch": _error("TFM909", "reshape", {" - y)": " - tf.reshape(y, [BATCH]))"}),
    "local_divisor": _warning("TFM910", {AVERAGE: "tf.reduce_sum(losses) / BATCH"}),
    "mean": _warning("TFM911", {AVERAGE: "tf.reduce_mean(losses)"}),
    "twice": _warning("TFM912", {AVERAGE: f"{AVERAGE} / strategy.num_replicas_in_sync"}),
    "ratio": Case(
        {AVERAGE: f"{WEIGHTED} / tf.reduce_sum(y) / strategy.num_replicas_in_sync"},
        "TFM913",
        "warning",
        remedy="ratio_mended",
    ),
    "ratio_mended": Case(
        {AVERAGE: f"{WEIGHTED} / {ALL_REDUCE}('sum', tf.reduce_sum(y))"}, remedy="ratio_mended"
    ),
    "sparse": _error(
        "TFM914",
        "Concat",
        {
            "safe_embedding_lookup_sparse(self.table.value, sparse": "embedding_lookup_sparse("
            "self.table.value, sparse, None"
        },
    ),
    "unique_ids": _error(
        "TFM914",
        "shape",
        {"    gradients = ": f"    tf.print({ALL_REDUCE}('sum', {UNIQUE}))\n    gradients = "},
    ),
    "read_on_save": _error(
        "TFM916",
        "ConcreteFunction",
        {
            "ONLY_FIRST_REPLICA": "SUM, synchronization=tf.VariableSynchronization.ON_READ",
            "return steps.assign_add(1)": "return steps",
            "signatures=skip": "signatures=skip.get_concrete_function()",
        },
    ),
    "integer_mean": _error("TFM915", "non-floating", {"ONLY_FIRST_REPLICA": "MEAN"}),
    "concrete": _error(
        "TFM916", "ConcreteFunction", {"signatures=skip": "signatures=skip.get_concrete_function()"}
    ),
    "nested": Case({"def step(": "@tf.function\ndef step("}, "TFM917", "note"),
}

ON_WORKERS = {
    "correct": Case({}),
    "set_order": _warning("TFM901", {"in sorted(names):": "in names:"}),
    "metric_outside": _warning("TFM905", {METRIC: "", SCOPE: METRIC.lstrip() + SCOPE}),
    "stock_fit": _error("TFM918", "PerReplica", {"\nresult =": "\nmodel.fit(dataset)\nresult ="}),
}

# These break the cluster, so each needs processes of its own.
BREAK_THE_CLUSTER = {
    "chief_variable": _error(
        "TFM902",
        "Collective ops is aborted",
        {SCOPE: f"{SCOPE}    if task_id == 0:\n        best = tf.Variable([1, 2])\n"},
    ),
    "early_op": _error(
        "TFM919",
        "at program startup",
        {"\nstrategy =": "\nids = tf.data.Dataset.range(3)\nstrategy ="},
    ),
    "uneven_shards": _error(
        "TFM909", "through\n", {DISTRIBUTED: "dataset", ".batch(2)": ".shard(2, task_id).batch(1)"}
    ),
}
