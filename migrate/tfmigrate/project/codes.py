"""Findings about files, as opposed to the TensorFlow code in them."""

from tfmigrate.findings import Code, Severity

UNREADABLE = Code(
    "TFM001",
    Severity.ERROR,
    "A file cannot be read",
    "The file cannot be opened, decoded or parsed, so it was left as it was.",
    "Repair the file, or list it under `exclude` in [tool.tfmigrate].",
)
PAST_LIMIT = Code(
    "TFM002",
    Severity.ERROR,
    "A file is too large or too deeply nested",
    "The file is past a limit that lies well above real code, so it was left as it was.",
    "Split the file or the expression, or list the file under `exclude` in [tool.tfmigrate].",
)
INVALID_OUTPUT = Code(
    "TFM003",
    Severity.ERROR,
    "The converted file would not compile",
    "Output is compiled before it is written. This file's did not compile, so the file was left "
    "as it was. That is a fault in tfmigrate.",
    "Convert this file by hand, and report the fault with the lines that caused it.",
)
LINK_SKIPPED = Code(
    "TFM004",
    Severity.NOTE,
    "A link leads out of the project",
    "Links are not followed out of the tree, so the code behind this one was not read.",
    "If it holds TensorFlow code, convert it where it lives.",
)
SUPPORT_EDITED = Code(
    "TFM005",
    Severity.WARNING,
    "The support package was edited",
    "A file of keras_support/ differs from what tfmigrate wrote. Its modules depend on each "
    "other, so none of them is refreshed, and later fixes do not reach this project.",
    "Move your change into your own code, delete the edited file and convert again.",
)
