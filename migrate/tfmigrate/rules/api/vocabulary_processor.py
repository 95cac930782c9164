"""contrib's VocabularyProcessor, which turned texts into word ids."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.node_forms import is_store
from tfmigrate.engine.context import Site, Unsupported
from tfmigrate.engine.registry import name_rule

_TEXT = (
    "tf.contrib.learn.preprocessing",
    "tf.contrib.learn.python.learn.preprocessing",
    "tf.contrib.learn.python.learn.preprocessing.text",
)


@name_rule(*(f"{module}.VocabularyProcessor" for module in _TEXT))
def vocabulary_processor(site: Site) -> str | None:
    above = parent(site.node)
    members = ast.walk(above) if isinstance(above, ast.ClassDef) else ()
    if any(isinstance(each, ast.Attribute) and is_store(each) for each in members):
        raise Unsupported(
            "this subclass has attributes of its own, which `save` would not keep",
            "Extend `keras_support.v1.WordIds`, and set them again after `restore`.",
        )
    return site.support("v1.WordIds")
