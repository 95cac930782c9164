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
