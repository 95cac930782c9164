"""The readers of digits and of text that came with TF1's tutorials."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.context import Site
from tfmigrate.registry import name_rule

_MNIST = (
    "tf.examples.tutorials.mnist.input_data",
    "tf.contrib.learn.python.learn.datasets.mnist",
    "tf.contrib.learn.datasets.mnist",
)
_TEXT = (
    "tf.contrib.learn.preprocessing",
    "tf.contrib.learn.python.learn.preprocessing",
    "tf.contrib.learn.python.learn.preprocessing.text",
)


@name_rule(*(f"{module}.read_data_sets" for module in _MNIST), any_version=True)
def read_mnist(site: Site) -> str:
    return site.support("mnist.read_data_sets")


@name_rule(*(f"{module}.VocabularyProcessor" for module in _TEXT))
def vocabulary_processor(site: Site) -> str | None:
    extended = isinstance(parent(site.node), ast.ClassDef)  # A subclass relies on its insides.
    return None if extended else site.support("word_ids.WordIds")
