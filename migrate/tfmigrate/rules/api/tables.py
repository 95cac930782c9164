"""Lookup tables. A model's code runs in every trace, so it gets each table from the model."""

import ast

from tfmigrate.analysis.conditions import conditions_of
from tfmigrate.analysis.modules import (
    ancestors,
    bindings_of,
    contains,
    function_of,
    is_called,
    parent,
)
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, calls_in, name_rule
from tfmigrate.engine.spelling import respelled

_HASHER = "hasher_spec=None"
_FACTORIES = {
    "index_table_from_file": "vocabulary_file=None, num_oov_buckets=0, vocab_size=None, "
    f"default_value=-1, {_HASHER}, key_dtype=None, name=None, key_column_index=None, "
    "value_column_index=None, delimiter=None",
    "index_table_from_tensor": "mapping=None, num_oov_buckets=0, default_value=-1, "
    f"{_HASHER}, dtype=None, name=None, vocabulary_list=None",
    "index_to_string_table_from_file": "vocabulary_file, vocab_size=None, default_value=None, "
    "name=None, key_column_index=None, value_column_index=None, delimiter=None",
    "index_to_string_table_from_tensor": "mapping=None, default_value=None, name=None, "
    "vocabulary_list=None",
}
_OLDER_NAMES = {
    "string_to_index_table_from_file": "index_table_from_file",
    "string_to_index_table_from_tensor": "index_table_from_tensor",
}
_TABLES = ("tf.lookup.StaticHashTable", "tf.lookup.StaticVocabularyTable")


def kept(site: Site, making: str) -> str:
    """`making`, run only once if it stands in a model."""
    lambdas = [parent(each) for each in ancestors(site.node) if isinstance(each, ast.Lambda)]
    if not site.in_model or any(site.project.called(x).endswith(".get_table") for x in lambdas):
        return making
    bound = ", ".join(f"{name}={name}" for name in _set_in_loop(site.node))
    return f"{site.support('v1.get_table')}({f'lambda {bound}'.strip()}: {making})"


def _set_in_loop(node: ast.AST) -> dict[str, None]:
    """The variables that it reads and a loop around it sets. Linters want a lambda to bind them."""
    function = function_of(node)
    loops = [x for x in ancestors(node) if isinstance(x, ast.For) and function_of(x) is function]
    names = [x for x in ast.walk(node) if isinstance(x, ast.Name)]
    always = (x for x in names if conditions_of(x) == conditions_of(node))
    return {
        name.id: None
        for name in always
        for binding in bindings_of(name)
        if not contains(node, binding) and any(contains(loop, binding) for loop in loops)
    }


@calls_in(
    {
        f"tf.contrib.lookup.{x}": _FACTORIES[_OLDER_NAMES.get(x, x)]
        for x in _FACTORIES | _OLDER_NAMES
    }
)
def factory(call: Call) -> str:
    call.refuse("hasher_spec")
    function = call.support(f"v1.{_OLDER_NAMES.get(call.member, call.member)}")
    rename = {} if call.node.args else {"mapping": "vocabulary_list"}
    return kept(call, call.rewrite(function, drop=["hasher_spec"], rename=rename))


@calls(*_TABLES, signature="*args, **options", any_version=True)
def table(call: Call) -> str:
    call.editor.replace(call.node.func, respelled(call, call.node.func, call.name))
    return kept(call, call.text())


@calls("tf.contrib.lookup.HashTable", signature="initializer, default_value, shared_name, name")
def hash_table(call: Call) -> str:
    return kept(call, call.rewrite(call.spell(_TABLES[0]), drop=["shared_name"]))


@name_rule("tf.lookup.KeyValueTensorInitializer", any_version=True)
def keys_and_values(site: Site) -> str | None:
    called = is_called(site.node)
    inside = [site.project.called(each) for each in ancestors(site.node)]
    done = any(name.endswith(".get_table") for name in inside)
    return site.support("v1.keys_and_values") if called and site.in_model and not done else None


@calls("tf.tables_initializer", "tf.initialize_all_tables", signature="name")
def tables_initializer(call: Call) -> str:
    """What no session or scaffold took with it. A table is now filled when it is made."""
    return f"{call.spell('tf.no_op')}()"
