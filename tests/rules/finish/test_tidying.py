"""What a conversion leaves needless goes. The same code stays where the user wrote it so."""

import ast
import itertools
import random
import re
import textwrap
from pathlib import PurePosixPath

import pytest

from tests.harness.converting import converted
from tfmigrate.base.conversion import Request
from tfmigrate.base.processes import no_progress
from tfmigrate.engine import pipeline
from tfmigrate.engine.registry import Pass
from tfmigrate.passes import PASSES

PATH = PurePosixPath("main.py")


def in_function(body):
    return "import contextlib\n\ndef f(a, b, g):\n" + textwrap.indent(body, "    ") + "\n"


def tidied(original, ours):
    """What becomes of a file whose last statement some rule has replaced with that of `ours`."""

    def rewrite(context):
        (module,) = context.modules
        editor, start = context.editor(module.tree), module.span(module.tree.body[-1])[0]
        editor.replace_between(start, len(module.text), ours[start:] + "done = True\n")

    first, tidying = PASSES[0], next(each for each in PASSES if each.name == "tidying")
    passes = [first, Pass("rewriting", "", [], whole=[rewrite]), tidying]
    result = pipeline.convert(Request({PATH: original}), passes, no_progress)
    return result.changed[PATH].removesuffix("done = True\n")


NEEDLESS = [
    ("g(a if True else None)", "g(a)"),
    ("g((a or b) * (1 if b else 1))", "g((a or b) * 1)"),
    ("g(None and a(), False or a + b, a and True)", "g(None, a + b, a and True)"),
    ("if a and True:\n    g()", "if a:\n    g()"),
    ("if not False:\n    # Why.\n\n    g()\n    # So.\nb()", "# Why.\n\ng()\n# So.\nb()"),
    ("if None is None: g()\nelse: b()", "g()"),
    ("if False:\n    a()\nelif b:\n    g()", "if b:\n    g()"),
    ("if a:\n    b()\nelif False:\n    g()", "if a:\n    b()"),
    ("if a:\n    b()\nelif True:\n    g()\nelse:\n    a()", "if a:\n    b()\nelse:\n    g()"),
    ("if a:\n    g()\nelse:\n    g()", "g()"),
    ("if a:\n    g()\nelif b if g else a:\n    g()", "if a or (b if g else a):\n    g()"),
    ("if a:\n    if b:\n        return 1\n    elif g:\n        return 1\nreturn 1", "return 1"),
    ("if a:\n    pass\ng()\npass", "g()"),
    ("if a or b:\n    pass\nelse:\n    g()", "if not (a or b):\n    g()"),
    ("if a:\n    b()\nelse:\n    if b:\n        g()", "if a:\n    b()\nelif b:\n    g()"),
    ("with contextlib.nullcontext():\n    g('''x\n    y''')", "g('''x\n    y''')"),
    ("with a, contextlib.nullcontext(), b as c:\n    g()", "with a, b:\n    g()"),
    ("c = a.size\nd = c + 1\ne = g(a)\nb = b", "g(a)"),
    ("ops = [a.minimize(), b, g()]", "a.minimize()\ng()"),
    ("seen = {}\nseen['rate'] = a\ng()", "g()"),
    ("n = 4\nn = n * 2\nfor _ in a:\n    g()\n    n = n // 2", "for _ in a:\n    g()"),
    ("g([cell for cell in a.cells])", "g(list(a.cells))"),
    ("if a or g:\n    if b:\n        g()", "if (a or g) and b:\n    g()"),
    ("try:\n    g()\nexcept AttributeError:\n    g()", "g()"),
    ("def step():\n    a()\ng(lambda: step())", "def step():\n    a()\ng(step)"),
    ("g(not (a == 'last') and not (a or b) is None)", "g(a != 'last' and (a or b) is not None)"),
    ("op, rate = g()\nb(rate)", "_, rate = g()\nb(rate)"),
    ("def helper():\n    return a\ng()", "g()"),
    ("loss = g(a)  # Summed.\n\nreturn loss", "return g(a)  # Summed."),
    ("c = g()\n\n# Why.\nreturn c", "# Why.\nreturn g()"),
    ("with a.name_scope():\n    c = g()\nreturn c", "with a.name_scope():\n    return g()"),
    ("c = 1\ng(vars(a))", "g(vars(a))"),
    ("g((lambda: a + b)() * 2, (lambda x, y=1: x + y)(a))", "g((a + b) * 2, a + 1)"),
]
NEEDED = [
    "n = 4\nfor _ in a:\n    n = n * g()",
    "n = 4\nfor _ in a:\n    g(n)\n    n = n * 2",
    "list = a\ng(list, [x for x in b], [x for x in b if x])",
    "if g():\n    pass",
    "if g():\n    a()\nelse:\n    a()",
    "if a:\n    pass  # Or a notebook's magic.",
    "if False:\n    yield",
    "if False:\n    c = 1\nif a:\n    g(c)",
    "c = 1\ng(locals())",
    "with a.suppress():\n    c = g()\nreturn c",
    "folder = g.TemporaryDirectory()",
    "class M:\n    @a\n    def optimize(self): ...\nop = M().optimize\nop = b.optimize",
    "seen = {}\nseen['rate'] = g()",
    "c = 1\ng()  # !ls $c",
    "op, rate = g()\nb(_(rate))",
    "c = g()\nreturn c  # Why.",
    "try:\n    c = g()\n    return c\nfinally:\n    b(c)",
    "g((lambda x: x + x)(a()))",
]


@pytest.mark.parametrize(("ours", "wanted"), NEEDLESS + [(each, each) for each in NEEDED])
def test_our_needless_code_goes(ours, wanted):
    ours, wanted = (in_function(x).replace("'''x\n    ", "'''x\n") for x in (ours, wanted))
    text = tidied(in_function("a(b, g)"), ours)
    assert text == wanted and ast.parse(text)


@pytest.mark.parametrize("code", [ours for ours, _ in NEEDLESS])
def test_the_users_own_stays_wherever_it_moves(code):
    moved = in_function(f"a(b)\n{code}")
    assert tidied(in_function(code), moved) == moved


TESTS = ["a", "b", "True", "False", "not a", "a and True", "None or b", "g(0)", "(a or\n b)"]
SIMPLE = ["g(1)", "g(2)", "pass", "c = g(3)", "c = a", "d = c", "return c", "return 1", "c = c"]
SIMPLE += ["g(a if True else b)", "e = [g(4), a]; g(5)", "g((lambda: c)())", "c, d = 6, g(7)"]


def random_block(chance, numbers, depth):
    lines = []
    for _ in range(chance.randint(1, 2)):
        lines += [f"# Above {next(numbers)}."] * (chance.random() < 0.1)
        heads = [f"if {chance.choice(TESTS)}", f"elif {chance.choice(TESTS)}", "else"]
        heads = [x for x in heads if x.startswith("if") or chance.random() < 0.4]
        for head in chance.choice([heads, heads, ["with contextlib.nullcontext()"]]):
            if not depth or (head[:2] != "el" and chance.random() < 0.3):
                beside = f"  # Beside {next(numbers)}." * (chance.random() < 0.1)
                lines.append(chance.choice(SIMPLE) + beside)
                break
            lines += [f"{head}:", textwrap.indent(random_block(chance, numbers, depth - 1), "    ")]
    return "\n".join(lines)


def behavior(text):
    space, seen = {}, []
    exec(text, space)
    for a, b in itertools.product([0, 2], repeat=2):
        seen.append(space["f"](a, b, lambda x: seen.append(x) or len(seen) % 2))
    return seen, sorted(re.findall("#.*", text))


def test_tidying_changes_neither_behavior_nor_comments():
    chance = random.Random(0)
    for _ in range(200):
        ours = in_function(f"c = 0\n{random_block(chance, itertools.count(), 3)}")
        assert behavior(tidied(in_function("a(b, g)"), ours)) == behavior(ours), ours


def test_a_setting_that_lost_its_reader_goes_from_a_script_but_not_from_a_library():
    code = "import tensorflow as tf\nfast = True\nif fast and tf.__version__ > '2':\n    tf.f()\n"
    assert "fast" not in converted(f"{code}print(1)\n").text
    assert "fast = True" in converted({"a.py": f"{code}print(1)\n", "b.py": "import a\n"}).text


def test_a_name_of_the_project_that_lost_its_use_is_no_longer_imported():
    code = (
        "import tensorflow as tf\nfrom a import f, g\nif tf.__version__ > '2':\n    tf.f(f)\ng()\n"
    )
    files = converted({"a.py": "def f(): ...\ndef g(): ...\n", "b.py": code}).files
    assert files["b.py"] == "from a import g\ng()\n"


def test_a_long_todo_is_wrapped_and_still_counts_once():
    name = "tf.contrib.tpu.python.tpu.session_support.start_worker_watchdog"
    first = converted(f"import tensorflow as tf\n{name}()\n")
    assert max(map(len, first.text.split("\n"))) <= 100 and len(first.text.split("\n")) == 5
    assert len(converted(first.text).errors) == 1


@pytest.mark.parametrize("head", ["a, b = \\\n    ", f"{'long_' * 20}name = "])
def test_a_long_line_is_wrapped_after_a_backslash_and_past_the_limit(head):
    terms = ", ".join(["tf.to_float(x)"] * 6)
    lines = converted(f"import tensorflow as tf\n{head}f({terms})\n").text.split("\n")
    assert max(map(len, lines)) <= 120
