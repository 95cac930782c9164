"""A call keeps its layout when its arguments change."""

import pytest

from tfmigrate.editing.calls import Argument, rewrite_call

FIRST, SECOND, THIRD = (Argument(None, source=place) for place in range(3))
NEW = Argument("new", "1")


@pytest.mark.parametrize(
    ("text", "arguments", "expected"),
    [
        ("f()", [NEW], "g(new=1)"),
        ("f( a )", [], "g()"),
        ("f(a,\n  b, c)", [FIRST, THIRD], "g(a,\n  c)"),
        ("f(a, b,\n  c)", [FIRST, THIRD], "g(a,\n  c)"),
        ("f(\n a,  # x, y\n b,\n)", [FIRST, SECOND, NEW], "g(\n a,  # x, y\n b,\n new=1,\n)"),
        ("f(a, k = 'é', **b)", [Argument("k", "2", 1), THIRD], "g(k = 2, **b)"),
        ("f(a, k = (b))", [Argument("x", None, 0), Argument("y", None, 1)], "g(x=a, y=(b))"),
        ("f((a), (b) , c)", [SECOND, THIRD], "g((b) , c)"),
        ("(f)(a, \\\n  b)", [FIRST, SECOND, NEW], "g(a, \\\n  b, new=1)"),
        ("f(x for x in y)", [FIRST], "g(x for x in y)"),
        ("f(x for x in y)", [FIRST, NEW], "g((x for x in y), new=1)"),
        ("f(a)", [Argument(None, "1, 2"), Argument(None, "**b")], "g((1, 2), **b)"),
    ],
)
def test_layout_is_kept(text, arguments, expected):
    assert rewrite_call(text, "g", arguments) == expected
