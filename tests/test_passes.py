"""The list of passes alone decides when a rule runs."""

import sys
from collections import defaultdict

import pytest

from tfmigrate.engine import registry
from tfmigrate.engine.registry import Pass, with_rules
from tfmigrate.passes import PASSES

RULE = "from tfmigrate.engine.registry import project_rule\n"


@pytest.fixture
def planted(workspace, monkeypatch):
    """A package of rules, in which `a` imports `b`."""
    first = (
        "from planted import b\n@project_rule\ndef one(_): ...\n@project_rule\ndef two(_): ...\n"
    )
    second = "@project_rule\ndef three(_): ...\n"
    workspace.write(
        {"planted/__init__.py": "", "planted/a.py": RULE + first, "planted/b.py": RULE + second}
    )
    monkeypatch.syspath_prepend(workspace.root)
    monkeypatch.setattr(registry, "DECLARED", defaultdict(list))

    def order(*members):
        passes = with_rules("planted", *(Pass("name", "reason", x.split()) for x in members))
        return [" ".join(rule.__name__ for rule in each.whole) for each in passes]

    yield order
    for name in ("planted", "planted.a", "planted.b"):
        del sys.modules[name]


def test_rules_run_in_the_order_of_the_list(planted):
    assert planted("a b") == ["one two three"]
    assert planted("b a") == ["three one two"]
    assert planted("a", "b a:one") == ["two", "three one"]


@pytest.mark.parametrize(
    ("members", "error"),
    [
        (["a"], "No pass lists the rules of b"),
        (["a:one b"], "No pass lists the rules of a"),
        (["a b", "b"], "lists b, which has no rule left"),
        (["a b a:four"], "lists a:four, which has no rule left"),
    ],
)
def test_each_rule_has_exactly_one_pass(planted, members, error):
    with pytest.raises(ValueError, match=error):
        planted(*members)


def test_passes_have_names_of_their_own_and_one_ends_tf1():
    assert len({each.name for each in PASSES}) == len(PASSES)
    assert [each.name for each in PASSES if each.ends_tf1] == ["api"]
