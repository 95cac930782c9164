"""The findings that several families of rules report, and the TODO that marks one."""

import textwrap

from tfmigrate.base.findings import TODO_GOES_ON, Code, Finding, Severity

NOT_CONVERTED = Code(
    "TFM100",
    Severity.ERROR,
    "A construct was not converted",
    "It has no equivalent that is known to compute the same, so it was left as it was.",
    "Write it without the part that the message names, in TF1 terms, and convert again. `verify` "
    "against the first original then shows whether the numbers held.",
)
HOOK_CONVERTED = Code(
    "TFM310",
    Severity.WARNING,
    "A hook became a callback",
    "It runs on every worker. A variable that it fetches, the global step included, is read after "
    "the step's update; TF1 read it at any moment of the step. A tensor is that of the global "
    "batch, unless each replica computes a loss of its own, as in a program that had a strategy.",
    "Check what it logs or writes.",
    before="def after_run(self, run_context, run_values):\n    print(run_values.results)",
    after="def on_train_batch_end(self, batch, logs=None):\n    print(self.fetched(logs))",
)
OLD_ERROR = Code(
    "TFM125",
    Severity.WARNING,
    "This was an error in TensorFlow 1 too",
    "TensorFlow 1.15 had no such name or argument, so a program that worked never got here. The "
    "converted one fails at the same place. If it is sure to get there, this is work (TFM120).",
    "Correct or delete the code. If it is for a fork of TensorFlow, keep the original for that.",
    before="def unused(x):\n    return tf.nn.l2(x)",
)
OTHER_MEANING = Code(
    "TFM172",
    Severity.ERROR,
    "A member does not mean what it did",
    "The new object has a member of this name that gives something else, or is not known to give "
    "the same. Or a subclass relies on a part of its old base that the new one does not use.",
    "Check the line against the new class and rewrite it if need be, then remove the TODO.",
    before="shape = variable.op.get_attr('shape')",
)


def todo_comment(finding: Finding, count: int) -> str:
    # ASCII, whatever the user's text in the message: any encoding must take it.
    message = " ".join(finding.message.split()).encode("ascii", "backslashreplace").decode()
    more = f" (and {count - 1} more)" if count > 1 else ""
    short = textwrap.shorten(message, 160, placeholder="...")
    line = f"# TODO(tfmigrate {finding.code}): {short}{more}"
    width = 108 if len(line) <= 108 else 96  # A word or two get no line of their own.
    return textwrap.fill(line, width, subsequent_indent=TODO_GOES_ON, break_long_words=False)
