"""Turns texts into rows of word ids, numbered as TF1's VocabularyProcessor numbered them."""

import collections
import inspect
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .._core import effects

Tokenizer = Callable[[Iterable[str]], Iterable[list[str]]]

# Runs of capitals and the humps of CamelCase count as words of their own.
_WORD = re.compile("|".join([r"[A-Z]{2,}(?![a-z])", r"[A-Z][a-z]+(?=[A-Z])", r"['\w-]+"]))
_UNKNOWN, _FORMAT = "<UNK>", 1


def _words(texts: Iterable[str]) -> Iterable[list[str]]:
    return map(_WORD.findall, texts)


def _name_of(definition: Any) -> list[str]:
    return [getattr(definition, each, "") for each in ("__module__", "__qualname__")]


def _defined_as(name: list[str] | None) -> Any:
    """What the running program has under this name. A file never makes it import anything."""
    module, member = name or ("", "")
    return getattr(sys.modules.get(module), member, None)


class Vocabulary:
    def __init__(self, words: Iterable[str] = (_UNKNOWN,)) -> None:
        # Programs read these two by their old names.
        self._reverse_mapping = list(words)
        self._mapping = {word: index for index, word in enumerate(self._reverse_mapping)}

    def __len__(self) -> int:
        return len(self._mapping)

    def get(self, category: str) -> int:
        return self._mapping.get(category, 0)

    def reverse(self, class_id: int) -> str:
        return self._reverse_mapping[class_id]


class WordIds:
    """Each text becomes `max_document_length` ids. Zero pads, and stands for unknown words."""

    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: Vocabulary | None = None,
        tokenizer_fn: Tokenizer | None = None,
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_, self._tokenizer = vocabulary or Vocabulary(), tokenizer_fn or _words

    def fit(self, raw_documents: Iterable[str], unused_y: Any = None) -> "WordIds":
        """Only the first fit counts: words in order of appearance, or with a minimum, of count."""
        if len(self.vocabulary_) > 1:
            return self
        counts = collections.Counter(x for text in self._tokenizer(raw_documents) for x in text)
        words = [word for word in counts if word != _UNKNOWN and counts[word] > self.min_frequency]
        if self.min_frequency > 0:
            words.sort(key=lambda word: (-counts[word], word))
        self.vocabulary_ = Vocabulary([_UNKNOWN, *words])
        return self

    def transform(self, raw_documents: Iterable[str]) -> Iterator[Any]:
        for words in self._tokenizer(raw_documents):
            ids = [self.vocabulary_.get(word) for word in words[: self.max_document_length]]
            yield np.pad(np.array(ids, np.int64), (0, self.max_document_length - len(ids)))

    def fit_transform(self, raw_documents: Iterable[str], unused_y: Any = None) -> Iterator[Any]:
        return self.fit(raw_documents).transform(raw_documents)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, ids)) for ids in documents)

    def save(self, filename: str) -> None:
        """The chief writes the words as JSON."""
        words = self.vocabulary_._reverse_mapping
        stored = {"format": _FORMAT, "length": self.max_document_length, "words": words}
        stored |= {"class": _name_of(type(self)), "tokenizer": _name_of(self._tokenizer)}
        with effects.on_chief(tf.io.gfile.GFile, filename, "w") as file:
            json.dump(stored | {"own_tokenizer": self._tokenizer is not _words}, file)

    @classmethod
    def restore(cls, filename: str, tokenizer_fn: Tokenizer | None = None) -> "WordIds":
        with tf.io.gfile.GFile(filename, "rb") as file:
            data = file.read()
        if not data.startswith(b"{"):
            raise ValueError(f"TF1 pickled {filename}. Fit the same texts again, and save that.")
        stored = json.loads(data)
        if stored["own_tokenizer"] and tokenizer_fn is None:
            tokenizer_fn = _defined_as(stored.get("tokenizer"))
            if not inspect.isfunction(tokenizer_fn):
                raise ValueError(f"{filename} was made with a tokenizer_fn. Pass it to `restore`.")
        saved = _defined_as(stored.get("class"))
        # As in unpickling, a subclass's constructor does not run.
        made = object.__new__(saved if inspect.isclass(saved) and issubclass(saved, cls) else cls)
        WordIds.__init__(made, stored["length"], 0, Vocabulary(stored["words"]), tokenizer_fn)
        return made
