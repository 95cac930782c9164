"""A module that only Python 2 imports is no part of the converted program."""

import ast
from pathlib import PurePosixPath

import pytest

from tfmigrate.analysis.import_graph import imported_names


@pytest.mark.parametrize(
    ("test", "imported"),
    [
        ("sys.version_info >= (3, 0)", {"a"}),
        ("sys.version_info[0] > 2", {"a"}),
        ("six.PY2", {"b"}),
        ("sys.version_info >= (3, 20)", {"a", "b"}),
    ],
)
def test_only_the_branch_of_python_3_counts(test, imported):
    tree = ast.parse(f"if {test}:\n    import a\nelse:\n    import b\n")
    assert imported_names(tree, PurePosixPath("main.py")) == imported
