"""Code for the old Python, NumPy, SciPy, pandas and scikit-learn, on the releases of today."""

import functools
import json
import pkgutil
from pathlib import Path

import numpy as np
import pytest

from tests.harness.converting import converted
from tfmigrate.analysis.catalog import libraries
from tfmigrate.rules.prepare.libraries import members

HABITS = Path(__file__).parents[2] / "legacy/libraries/habits.py"
RECORDED = json.loads(HABITS.with_suffix(".json").read_text())
HEADER = "import numpy as np\nimport pandas as pd\nimport tensorflow as tf\n"


@functools.cache
def habits():
    result = converted(HABITS.read_text())
    assert not result.errors
    namespace = {"__name__": "habits", "__file__": HABITS}
    exec(result.text, namespace)
    return namespace


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", RECORDED)
def test_gives_what_the_old_libraries_gave(name):
    pytest.importorskip(name.partition("_")[0])
    assert habits()[name]() == RECORDED[name]


@pytest.mark.tensorflow
def test_components_keep_their_old_signs():
    source = HABITS.with_name("signs.py")
    result, namespace = converted(source.read_text()), {"__name__": "signs"}
    exec(result.text, namespace)
    recorded = json.loads(source.with_suffix(".json").read_text())
    np.testing.assert_allclose(namespace["results"](), recorded, atol=2e-6)


def test_a_program_for_current_tensorflow_keeps_its_signs():
    source = "import tensorflow as tf\nfrom sklearn.decomposition import PCA\nprint(tf, PCA(2))\n"
    assert converted(source, "2.15").text == source


@pytest.mark.tensorflow
def test_images_come_out_as_scipy_made_them():
    source = HABITS.with_name("images.py")
    result, namespace = converted(source.read_text()), {"__name__": "images"}
    assert not result.errors and "import scipy" not in result.text
    exec(result.text, namespace)
    results, recorded = namespace["results"](), json.loads(source.with_suffix(".json").read_text())
    for (kind, pixels), (old_kind, old) in zip(results["sizes"], recorded["sizes"], strict=True):
        assert kind == old_kind
        # Pillow 13 itself rounds some resized bytes the other way.
        np.testing.assert_allclose(pixels, old, rtol=0, atol=kind == "uint8")
    assert results | {"sizes": None} == recorded | {"sizes": None}


@pytest.mark.parametrize(
    "library", sorted({x.partition(".")[0] for x in libraries.equivalents().values()})
)
def test_every_equivalent_exists(library):
    pytest.importorskip(library)
    if library == "sklearn":  # As a program that uses these has to.
        for feature in ("iterative_imputer", "halving_search_cv"):
            pkgutil.resolve_name(f"sklearn.experimental.enable_{feature}")
    for target in {x for x in libraries.equivalents().values() if x.partition(".")[0] == library}:
        pkgutil.resolve_name(target)


def test_every_renamed_member_exists():
    names = "numpy.ndarray pandas.DataFrame pandas.Series threading.Thread unittest.TestCase "
    names += "configparser.ConfigParser xml.etree.ElementTree.Element"
    present = {member for name in names.split() for member in dir(pkgutil.resolve_name(name))}
    assert set(members.RENAMED.values()) - present == {"nodes"}  # That one is NetworkX's.


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("from scipy.misc import imfilter\nimfilter(a, 2)", "TFM130"),
        ("import scipy.misc\nscipy.misc.imshow(a)", "TFM130"),
        ("from sklearn.cross_validation import KFold\nKFold(3)", "TFM130"),
        ("from sklearn import grid_search\ngrid_search.GridSearchCV(a, b)", "TFM130"),
        ("from sklearn.cross_validation import *", "TFM130"),
        ("import imp\nimp.load_source(a, b)", "TFM130"),
        ("from numpy import *\nx = msort(a)", "TFM130"),
        ("def f(table): return table.ix[0]", "TFM130"),
        ("x = pd.read_csv(a)\nx = x.append(rows, True)", "TFM130"),
        ("x = pd.read_csv(a, date_parser=f)", "TFM130"),
        ("x = np.histogram(a, normed=True)", "TFM130"),
        ("x = pd.read_csv(a)\nage = x['age']\nage.fillna(0, inplace=True)\nf(x)", "TFM131"),
        ("x = pd.read_csv(a)\nage = x['age']\nage[0] = 1\nf(x)", "TFM131"),
        ("x = pd.read_csv(a)\nx.iloc[0]['age'] = 1", "TFM131"),
        ("x = pd.read_csv(a)\nx['age'].values[0] = 1", "TFM131"),
        ("x = pd.read_csv(a)\nv = x.values\nnp.random.shuffle(v)\nf(x)", "TFM131"),
    ],
)
def test_what_has_no_equivalent_is_work(code, expected):
    result = converted(f"{HEADER}{code}\n")
    assert [finding.code for finding in result.errors] == [expected]
    assert result.text.count("TODO(tfmigrate") == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "from sklearn.cross_validation import train_test_split as split\nsplit(a)",
            "from sklearn.model_selection import train_test_split as split\nsplit(a)",
        ),
        (
            "from sklearn import cross_validation, svm\ncross_validation.train_test_split(svm)",
            "from sklearn import model_selection\nfrom sklearn import svm\n"
            "model_selection.train_test_split(svm)",
        ),
        (
            "import sklearn.cross_validation\nsklearn.cross_validation.train_test_split(a)",
            "from sklearn import model_selection\nmodel_selection.train_test_split(a)",
        ),
        ("from scipy.misc import imread\nx = 1", "x = 1"),
        (
            "import xml.etree.cElementTree as ET\nET.parse(a)",
            "from xml.etree import ElementTree as ET\nET.parse(a)",
        ),
        (
            "from numpy import *\nx = mat(a)",
            "from numpy import *\nimport numpy as np\nx = np.asmatrix(a)",
        ),
    ],
)
def test_imports_follow_what_moved(before, after):
    result = converted(f"{before}\n")
    assert sorted(result.text.strip().split("\n")) == sorted(after.split("\n"))
    assert not result.errors


@pytest.mark.parametrize(
    "code",
    [
        "try:\n    from scipy.misc import face\nexcept ImportError:\n    face = None\nface()",
        "from xml.etree import ElementTree\nElementTree.tostring(a)",
        "class A:\n    def as_matrix(self): pass\ndef f(a): return a.as_matrix()",
        "rows = []\nrows.append(pd.read_json(a))\nx = pd.read_json(a).first",
        "kind = np.dtype(np.uint32).newbyteorder('>')\nprint('%d' % np.frombuffer(a, kind)[0])",
        "x = {'a': np.zeros(3)}\nx['a'][0] = 1",
        "x = np.zeros((2, 3))\nprint(int(x.sum()), float(x[0, 1]), '%d' % len(x), int(x.shape[0]))",
        "x = np.zeros((2, 3))\nx[0] = np.ones(3)\nprint('%s' % x, int(text), int(np.argmax(x)))",
    ],
)
def test_what_still_works_stays(code):
    result = converted(f"{HEADER}{code}\n")
    assert result.text.endswith(f"\n{code}\n") and not result.errors


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = np.load(a).item()", "x = np.load(a, allow_pickle=True).item()"),
        (
            "def f(table):\n    table.age.fillna(0, inplace=True)",
            'table["age"] = table.age.fillna(0)',
        ),
        ("x = a.as_matrix().tostring()", "x = a.to_numpy(copy=True).tobytes()"),
        ("x = np.load(a)", "x = np.load(a)"),
        ("x = np.load(a) + np.ones(2)\nx.newbyteorder('>')", "x.view(x.dtype.newbyteorder('>'))"),
        ("import h5py\nwith h5py.File(a) as f:\n    x = f['a'].value", "x = f['a'][()]"),
        ("def f():\n    yield 1\n    raise StopIteration()", "yield 1\n    return"),
        ("def f():\n    raise StopIteration", "raise StopIteration"),
    ],
)
def test_habits_of_still_older_releases(before, after):
    assert converted(f"{HEADER}{before}\n").text.endswith(f"{after}\n")


def test_only_a_fetch_that_may_have_an_axis_is_made_a_number():
    text = converted("""
        import tensorflow as tf

        x = tf.placeholder(tf.float32, [None, 1])
        w = tf.Variable([1.0])
        whole = tf.reduce_mean(x * w) + 0.1 * tf.nn.l2_loss(w)
        by_column = tf.reduce_mean(x * w, axis=0)
        with tf.Session() as sess:
            a, b = sess.run([whole, by_column], {x: [[1.0]]})
            print("%f %f" % (a, b), float(sess.run(w)))
    """).text
    assert '"%f %f" % (a, scalar(b)), float(scalar(' in text


def test_newer_code_keeps_the_defaults_of_today():
    source = f"{HEADER}x = pd.get_dummies(a), int(np.dot(a, b))\n"
    assert converted(source, "2.15").text == source


def test_unpickling_is_reported():
    result = converted("import numpy as np\nimport tensorflow as tf\nx = np.load(a).item()\n")
    assert "TFM134" in result.codes


def test_a_constant_may_get_its_shape_by_position():
    code = "import tensorflow as tf\nprint('%f' % tf.constant(0.0, tf.float32, [1]))\n"
    assert "scalar(" in converted(code).text
