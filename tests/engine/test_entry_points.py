from pathlib import PurePosixPath

import pytest

from tfmigrate.base.conversion import Request
from tfmigrate.commands.convert.converter import convert

LIBRARY = """\
import tensorflow as tf

def trees():
    return tf.contrib.tensor_forest.forest()

def double(x):
    return tf.log(x)

{}

if __name__ == "__main__":
    trees()
    tf.contrib.gan.train()
"""


@pytest.mark.parametrize(
    ("on_import", "is_clear"),
    [
        ("", True),
        ("trees()", False),
        ("def f(x=trees()): pass", False),
        ("tf.contrib.gan.x", False),
    ],
)
def test_an_importer_is_blocked_only_by_what_the_import_runs(on_import, is_clear):
    files = {
        "library.py": LIBRARY.format(on_import),
        "main.py": "import library\nlibrary.double(1)\n",
    }
    found = convert(Request({PurePosixPath(path): text for path, text in files.items()}))
    clear = {str(each.path): each.clear for each in found.entry_points}
    assert clear == {"library.py": False, "main.py": is_clear}


@pytest.mark.parametrize(
    ("test", "is_clear"),
    [("sys.version_info >= (3, 0)", True), ("sys.version_info[0] > 2", True), ("six.PY2", False)],
)
def test_a_module_for_python_2_alone_blocks_nothing(test, is_clear):
    start = "import six, sys, tensorflow\nprint(1)\n"
    files = {
        "old.py": "from tensorflow.contrib import tensor_forest\nTREES = tensor_forest\n",
        "main.py": f"{start}if {test}:\n    pass\nelse:\n    import old\n",
    }
    found = convert(Request({PurePosixPath(path): text for path, text in files.items()}))
    assert [each.clear for each in found.entry_points] == [is_clear]
