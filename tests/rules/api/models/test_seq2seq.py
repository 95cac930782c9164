"""How programs reach the decoders and the columns of contrib."""

from tests.harness.converting import converted

STAR = "from tensorflow.contrib.seq2seq import *\n"


def test_a_star_import_goes_with_its_last_use():
    files = {"common.py": STAR, "main.py": "from common import *\nprint(BasicDecoder)\n"}
    for result in (converted(f"{STAR}print(BasicDecoder)\n"), converted(files)):
        assert not result.errors
        assert "contrib" not in result.text and "keras_support" in result.text


def test_a_star_import_stays_for_what_is_left():
    result = converted(f"{STAR}print(BasicDecoder, SequenceLoss)\n")
    assert STAR in result.text
    assert any("SequenceLoss" in finding.message for finding in result.errors)


def test_a_subclass_of_a_contrib_column_is_left():
    source = "from tensorflow.contrib.layers.python.layers import feature_column as fc\n"
    assert not converted(f"{source}print(isinstance(x, fc._SparseColumn))\n").errors
    assert converted(f"{source}class Mine(fc._SparseColumn):\n    pass\n").errors
