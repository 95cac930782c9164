from types import SimpleNamespace

import pytest

from tests.harness.converting import converted

HEADER = """\
import tensorflow as tf
from distutils.version import LooseVersion
from packaging import version

NEW = version.parse(tf.__version__) >= version.parse("2.0")
"""


@pytest.mark.parametrize(
    "test",
    [
        'tf.__version__ >= "2.0"',
        'not tf.version.VERSION.startswith("1.")',
        'int(tf.__version__.split(".")[0]) == 2',
        '[int(x) for x in tf.__version__.split(".")[:2]] > [1, 15]',
        'LooseVersion(tf.__version__) > LooseVersion("2.9")',
        'not hasattr(tf, "contrib")',
        "NEW",
    ],
)
def test_the_side_that_the_source_version_took_is_kept(test):
    source = f"{HEADER}if {test}:\n    y = tf.sin(x)\nelse:\n    # Why.\n    y = tf.cos(x)\n"
    assert converted(source, "1.15").text.endswith("\n# Why.\ny = tf.cos(x)\n")
    assert converted(source, "2.15").text.count("\ny = tf.sin(x)\n") == 1


def test_other_clauses_and_operands_stay():
    source = "if a:\n  y = 1\nelif NEW:\n  y = tf.sin(x)\nelif b and not NEW:\n  y = 2\n"
    assert converted(HEADER + source).text.endswith("if a:\n  y = 1\nelif b:\n  y = 2\n")


def test_a_demand_for_the_old_version_goes():
    result = converted(f'{HEADER}assert tf.__version__ < "2"\nprint(tf.__version__)\n')
    assert "assert" not in result.text and "print(tf.__version__)" in result.text


def test_with_no_source_version_nothing_is_chosen():
    source = f"{HEADER}y = tf.sin(x) if NEW else tf.cos(x)\n"
    assert converted(source, None).text == source


def test_an_import_with_a_fallback():
    source = """
        try:
            from tensorflow.contrib.framework import argsort as order
        except ImportError:
            from tensorflow import sort as order
        y = order(x)
    """
    assert "tf.argsort(x)" in converted(source, "1.15").text
    assert "import sort as order" in converted(source, "2.15").text


def test_a_function_that_only_chose_a_module_gives_way_to_it():
    compat = f"{HEADER}def get_gfile():\n    return tf.io.gfile if NEW else tf.gfile\n"
    main = "from compat import get_gfile\nprint(get_gfile().Exists(path))\n"
    result = converted({"compat.py": compat, "main.py": main})
    assert "tf.io.gfile.exists(path)" in result.files["main.py"]
    assert "get_gfile" not in result.text and not result.errors


def test_an_optional_tensorflow_stays_optional():
    source = "try:\n    import tensorflow as tf\nexcept ImportError:\n    tf = None\n"
    assert converted(source).text == source


GUARDS = [
    "assert {ok}, 'too old'",
    "assert wanted and {ok}",
    "assert not wanted or {ok}",
    "fine = {ok}\nassert fine",
    "fine = {ok}\nif wanted and not fine:\n    raise ImportError",
    "if not ({ok}):\n    raise RuntimeError('too old: %s' % str(tf.__version__))",
    "if wanted and not ({ok}):\n    print('too old')\n    sys.exit(1)",
    "if {ok}:\n    print('fine')\nelse:\n    exit()",
    "def check():\n    if not ({ok}):\n        raise ValueError\ncheck()",
    "def check():\n    assert {ok}\ncheck()",
]


@pytest.mark.parametrize("guard", GUARDS)
@pytest.mark.parametrize(
    "ok",
    [
        '"1.4" <= tf.__version__',
        'tf.__version__ == "1.4.1"',
        'tf.__version__.startswith("1.12")',
        'tf.__version__ < "2"',
        "float(tf.__version__[:3]) >= 1.4",
    ],
)
def test_a_converted_program_gets_past_its_guards(guard, ok):
    text = converted(f"import sys\nimport tensorflow as tf\n{guard.format(ok=ok)}\ndone = 1\n").text
    namespace = {"tf": SimpleNamespace(__version__="2.22.1"), "wanted": True}
    exec(text.replace("import tensorflow as tf", ""), namespace)
    assert namespace["done"]


def test_a_guard_shows_which_release_the_program_ran_on():
    guard = 'import tensorflow as tf\nassert "1.4" <= tf.__version__\n'
    result = converted(f'{guard}y = tf.sin(x) if "1.3" < tf.__version__ else tf.cos(x)\n')
    assert result.text == f"{guard}y = tf.sin(x)\n"


def test_a_side_that_does_the_work_and_exits_is_no_guard():
    source = f"{HEADER}if not NEW:\n    sys.exit(old())\nnew()\n"
    assert converted(source).text.endswith("\nsys.exit(old())\nnew()\n")
