import json

import pytest

pytestmark = pytest.mark.tensorflow


def letters(texts):
    return map(list, texts)


def test_restore_gives_back_the_subclass_and_its_tokenizer(tmp_path, monkeypatch):
    from keras_support.v1 import WordIds

    def transform(self, texts):
        return WordIds.transform(self, (text[::-1] for text in texts))

    def start(self, length):
        WordIds.__init__(self, length, 0, None, letters)

    members = {"__init__": start, "transform": transform, "__module__": __name__}
    monkeypatch.setitem(globals(), "Reversed", kind := type("Reversed", (WordIds,), members))
    kind(3).fit(["ab"]).save(str(tmp_path / "words"))
    restored = WordIds.restore(str(tmp_path / "words"))
    assert [row.tolist() for row in restored.transform(["ab"])] == [[2, 1, 0]]


@pytest.mark.parametrize("named", [{}, {"tokenizer": ["os", "getcwd"]}])
def test_a_tokenizer_that_is_no_function_of_the_program_must_be_passed(tmp_path, named):
    from keras_support.v1 import WordIds

    path, stored = tmp_path / "words", {"format": 1, "length": 2, "words": ["<UNK>", "a"]}
    path.write_text(json.dumps({**stored, "own_tokenizer": True, **named}))
    with pytest.raises(ValueError, match="Pass it"):
        WordIds.restore(str(path))
    assert next(WordIds.restore(str(path), letters).transform(["ba"])).tolist() == [0, 1]
