"""Findings about files, as opposed to the TensorFlow code in them."""

from tfmigrate.base.findings import Code, Severity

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
    "Links are not followed out of the tree, so the code behind this one was not read. A file "
    "that imports that code has work left.",
    "If it holds TensorFlow code, convert it where it lives. Then list the link under `exclude`.",
)
SUPPORT_EDITED = Code(
    "TFM005",
    Severity.WARNING,
    "The support package was edited",
    "A file of keras_support/ differs from what tfmigrate wrote. Its modules depend on each "
    "other, so none of them is refreshed, and later fixes do not reach this project. Code that is "
    "converted beside an outdated copy has work left.",
    "Move your change into your own code, delete the edited file and convert again.",
)
SUBMODULE_SKIPPED = Code(
    "TFM006",
    Severity.NOTE,
    "A submodule was not read",
    "The folder stands for another git repository, which is not checked out here. A file that "
    "imports from it has work left.",
    "Convert that repository, and point the submodule at the result. If it holds no TensorFlow "
    "code, list it under `exclude`.",
)
PYTHON2_PORTED = Code(
    "TFM010",
    Severity.NOTE,
    "A Python 2 file was ported to Python 3",
    "Current TensorFlow needs Python 3, so the file's statements and built-in names were "
    "rewritten. Text is now Unicode. The strings that TensorFlow returns are made texts again.",
    "Check the places that read a file as bytes, or count the bytes of a text.",
    before="print 'loss', loss",
    after="print('loss', loss)",
)
PYTHON2_DIVISION = Code(
    "TFM011",
    Severity.WARNING,
    "Division or rounding differs from Python 2",
    "In Python 2, `/` between integers or integer tensors dropped the remainder, and `round` took "
    "halves away from zero and gave a float. Both keep that meaning in a program that is certain "
    "to be Python 2, and are only reported in one that may have run on Python 3.",
    "If both sides are integers, write `//`.",
    before="steps = examples / batch_size",
    after="steps = examples // batch_size",
)
PYTHON2_ITERATOR = Code(
    "TFM012",
    Severity.WARNING,
    "A Python 2 list is an iterator or a view in Python 3",
    "`map`, `filter`, `zip`, `range` and a dict's `keys`, `values` and `items` gave lists. Now "
    "they cannot all be indexed or read twice, and a dict keeps the order of insertion.",
    "Check that nothing depends on a list here, or on Python 2's order of a dict.",
    before="sizes = map(int, text.split(','))",
    after="sizes = list(map(int, text.split(',')))",
)
PYTHON2_NAME = Code(
    "TFM013",
    Severity.ERROR,
    "Python 3 lacks this name",
    "The name is gone from Python 3, and has no replacement that is always right.",
    "Rewrite the line for Python 3.",
    before="execfile(path)",
    after="exec(pathlib.Path(path).read_text())",
)
PYTHON2_LEFT = Code(
    "TFM014",
    Severity.NOTE,
    "A Python 2 file was left as it was",
    "No import connects the file with TensorFlow code, so it may still be run by Python 2.",
    "Port it yourself if it is to share an environment with the converted code.",
)
PYTHON2_IMPORT = Code(
    "TFM015",
    Severity.WARNING,
    "An import relied on Python 2's search of its own package",
    "Python 3 does not look for an imported module beside the one that imports it.",
    "If the module is imported as part of its package, or run with `-m`, import it relatively.",
    before="import model",
    after="from . import model",
)
PYTHON2_MEANING = Code(
    "TFM016",
    Severity.ERROR,
    "Python 3 would give another result",
    "In Python 2, `input` evaluated its line, and a list comprehension left its variable behind. "
    "A text with letters beyond ASCII was counted and cut by bytes. "
    "Or a module that a Python 3 program uses too divides or rounds, and so cannot suit both.",
    "Write what the Python 2 program needs in a way that means the same in Python 3.",
    before="epochs = input('Epochs? ')",
    after="epochs = int(input('Epochs? '))",
)
NOTEBOOK_HIDDEN_CODE = Code(
    "TFM020",
    Severity.ERROR,
    "A cell magic holds TensorFlow code",
    "The body of a magic such as `%%writefile` or `%%bash` is not the notebook's own code, so it "
    "was not converted.",
    "Save the code as a file, convert that, and paste the result back.",
)
NOTEBOOK_OLD_RUNTIME = Code(
    "TFM021",
    Severity.WARNING,
    "A notebook asks for an old runtime",
    "Magics and metadata are kept as they are, and these select a TensorFlow or a Python on "
    "which the converted code cannot run.",
    "Run the notebook on Python 3.10 or later with current TensorFlow.",
    before="%tensorflow_version 1.x",
)
PIN_UPDATED = Code(
    "TFM030",
    Severity.NOTE,
    "A requirement was updated",
    "The converted code needs current TensorFlow with Keras 3, on Python 3.10 or later.",
    "Install the requirements again, in a new environment.",
    before="tensorflow==1.15.5",
    after="tensorflow==2.22.*\nkeras>=3.16,<3.17",
)
PIN_CONFLICTS = Code(
    "TFM031",
    Severity.WARNING,
    "A requirement does not fit current TensorFlow",
    "The requirement is locked by a hash, serves only the old TensorFlow, or rules out the "
    "versions that the new one needs. It was left as it is.",
    "Raise or remove the requirement, and make any lock file again.",
    before="numpy==1.16.4",
    after="numpy>=1.26",
)
SUPPORT_NOT_SHIPPED = Code(
    "TFM032",
    Severity.WARNING,
    "keras_support may be missing from the installed package",
    "The project lists its packages in a way that tfmigrate cannot extend.",
    "Add keras_support and its subpackages to the packages that are installed.",
    before='packages=["trainer"]',
    after='packages=["trainer", "keras_support"]',
)
