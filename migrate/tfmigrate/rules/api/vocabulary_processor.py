"""contrib's VocabularyProcessor, which turned texts into word ids."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.engine.context import Site
from tfmigrate.engine.registry import name_rule

_TEXT = (
    "tf.contrib.learn.preprocessing",
    "tf.contrib.learn.python.learn.preprocessing",
    "tf.contrib.learn.python.learn.preprocessing.text",
)


@name_rule(*(f"{module}.VocabularyProcessor" for module in _TEXT))
def vocabulary_processor(site: Site) -> str | None:
    extended = isinstance(parent(site.node), ast.ClassDef)  # A subclass relies on its insides.
    return None if extended else site.support("v1.WordIds")
