"""Summaries of sounds and texts in a Session program, and those that end an evaluation."""

from tfmigrate.engine.tables import equivalents, within

equivalents({f"tf.summary.{kind}": f"v1.{kind}_summary" for kind in ("audio", "text")})
equivalents(
    within(
        ("tf.contrib.training", "tf.contrib.slim.evaluation"),
        {"SummaryAtEndHook": "v1.FinalSummaries"},
    )
)
