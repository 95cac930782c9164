import re
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

import pytest

from tfmigrate.project.sources import parse_source

OLD = "print 0\n"  # Marks what follows as Python 2.


def _port(text):
    return parse_source(PurePosixPath("a.py"), text.encode())


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("print", "print()"),
        ("print 'a', b  # why", "print('a', b)  # why"),
        ("print 'a',", "print('a', end=\" \")"),
        ("print >>sys.stderr, 'a' % (1, 2)", "print('a' % (1, 2), file=sys.stderr)"),
        ("print ('a')", "print ('a')"),
        ("print (1, 2)", "print((1, 2))"),
        ("print ('%d') % 2", "print(('%d') % 2)"),
        ("if a[1:]: print a; print b", "if a[1:]: print(a); print(b)"),
        ("print 'a', \\\n  b", "print('a', \\\n  b)"),
        ("x = 'print a'  # print b", "x = 'print a'  # print b"),
        ("try: f()\nexcept (A, B), e: pass", "try: f()\nexcept (A, B) as e: pass"),
        ("raise E, 'a %s' % b", "raise E('a %s' % b)"),
        ("raise E, (1, 2), tb", "raise E(1, 2).with_traceback(tb)"),
        ("exec code in a, b", "exec(code, a, b)"),
        ("x = `a` + `b[`c`]`", "x = repr(a) + repr(b[repr(c)])"),
        ("x = 0755 <> 10L + 0xffL + 00", "x = 0o755 != 10 + 0xff + 00"),
        (r"x = ur'\d', 'C:\users\\Name', u'\u4e2d'", r"x = r'\d', 'C:\\users\\Name', u'\u4e2d'"),
        (
            "f(lambda (k, (a, b)): g(k=k.k, n=b), k)",
            "f(lambda k_a_b: g(k=k_a_b[0].k, n=k_a_b[1][1]), k)",
        ),
        ("def f((a, b), c):\n  if a: pass", "def f(a_b, c):\n  (a, b) = a_b\n  if a: pass"),
        ("if a:\n        b\n\tc", "if a:\n        b\n        c"),
        ("if a:\n\tb\n\tif c:\n\t  d", "if a:\n\tb\n\tif c:\n\t  d"),
        ("f(isinstance(a, (str, unicode)))", "f(isinstance(a, str))"),
        ("f(isinstance(a, (int, long, float)))", "f(isinstance(a, (int, float)))"),
        ("import sys\nreload(sys)\nsys.setdefaultencoding('utf8')\nf()", "\n\n\nf()"),
        ("for i in xrange(3): long(i)", "for i in range(3): int(i)"),
        ("def f(file, long): return file, long", "def f(file, long): return file, long"),
        ("for k, v in d.iteritems(): six.iteritems(v)", "for k, v in d.items(): six.iteritems(v)"),
        ("if not d.has_key(a + 1): iter(d).next()", "if not (a + 1) in d: next(iter(d))"),
        ("x = self.batches.next()", "x = classic_next(self.batches)"),
        ("import os, cPickle", "import os, pickle as cPickle"),
        ("from itertools import izip", "from builtins import zip as izip"),
        ("x = map(int, s)", "x = list(map(int, s))"),
        ("for a in zip(b, c): sorted(d.keys())", "for a in zip(b, c): sorted(d.keys())"),
        ("for k in d.keys(): del d[k]", "for k in list(d.keys()): del d[k]"),
        (
            "x = np.array(d.values()), hp.values()",
            "x = np.array(list(d.values())), view_as_list(hp.values())",
        ),
        ("x = d.values()\nx.remove(1)", "x = list(d.values())\nx.remove(1)"),
        (
            "x = 2 ** (a / b), (a + 1) / c",
            "x = 2 ** classic_divide(a, b), classic_divide(a + 1, c)",
        ),
        ("x.y /= b", "x.y = classic_divide_in_place(x.y, b)"),
        *(
            (same, same)
            for same in (
                "x = a / 2.0, float(a) / b, np.zeros(3)[0] / b, a / np.sqrt(b)",
                "total = 0.0\nfor a in b: total += a\nx = total / b",
                "x = x.astype('float32')\nx /= 255",
                "x = tf.reduce_sum(tf.cast(a, tf.float32)) / b",
                "flags.DEFINE_float('rate', 1, '')\nx = FLAGS.rate / b",
            )
        ),
        ("cPickle.load(open(a))", 'cPickle.load(open(a, "rb"), encoding="latin1")'),
        ('with open(a, "w") as f: pickle.dump(b, f)', 'with open(a, "wb") as f: pickle.dump(b, f)'),
        ('f = open(a, "rb")\ncsv.reader(f)', 'f = open(a, "r")\ncsv.reader(f)'),
        ("x = tf.reduce_mean(a) / 2", "x = classic_divide(tf.reduce_mean(a), 2)"),
        ("for i in xrange(3): f(i / 2)", "for i in range(3): f(i // 2)"),
        ("x = len(a) / 2, a[: n / 2], a / b", "x = len(a) // 2, a[: n // 2], classic_divide(a, b)"),
        ("n = a / b\nm = n + 1\nx[:m]", "n = a // b\nm = n + 1\nx[:m]"),
        ("n = a / b\nfor i in xrange(n): pass", "n = a // b\nfor i in range(n): pass"),
        ("n = a / b\nn = int(n)\nx[:n]", "n = classic_divide(a, b)\nn = int(n)\nx[:n]"),
        ("n = a / b\nx[: int(n)]", "n = classic_divide(a, b)\nx[: int(n)]"),
        ("n = len(a)\nx = n / 2", "n = len(a)\nx = n // 2"),
        ("n += n\nx = n / 2", "n += n\nx = classic_divide(n, 2)"),
    ],
)
def test_python2_is_ported_once(before, after):
    ported = _port(f"{OLD}{before}\n")
    assert re.sub(r"from keras_support.*\n", "", ported.text) == f"print(0)\n{after}\n"
    assert not _port(ported.text).ported


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("x = 1 / 2", "TFM011"),
        ("x[f()] /= b", "TFM013"),
        ("x = filter(f, a)", "TFM012"),
        ("x = d.values()", "TFM012"),
        ("execfile(a)", "TFM013"),
        ("n = input()", "TFM016"),
        ("n = int(input()), raw_input()", None),
        ("for i in a:\n  b = [i for i in c]\n  f(i)", "TFM016"),
        ("b = [i for i in c], [i for i in c]\nfor i in a: f(i)", None),
        ("i = [i for i in c]\nf(i)", None),
        ("if a: b = [i for i in c]\nelse: f(i)", None),
        ("x = a / 2.0, float(a) / b", None),
    ],
)
def test_what_may_change_a_result_is_reported(line, code):
    findings = _port(f"{OLD}{line}\n").findings
    assert [found.code for found in findings if found.code != "TFM010"] == ([code] if code else [])


@pytest.mark.parametrize(
    ("text", "is_python2"),
    [
        ("#!/usr/bin/env python2.7\nx = 1\n", True),
        ("for i in xrange(3): pass\n", True),
        ("def f(s):\n    a = map(int, s)\n    return len(a)\n", True),
        ("seen = set()\nmap(seen.add, s)\n", True),
        ("x = d.keys()[0]\n", True),
        ("a = range(3)\nrandom.shuffle(a)\n", True),
        ("import pandas\nx = frame.keys()[0]\n", False),
        ("from six.moves import xrange\nx = xrange(3)\n", False),
        ("if six.PY2:\n    text = unicode\n", False),
        ("a = map(int, s)\na = list(a)\nb = a[0] / 2\n", False),
        ("import pandas\nfor a in frame.iteritems(): pass\n", False),
    ],
)
def test_python2_that_parses_is_recognized_only_on_evidence(text, is_python2):
    source = _port(text)
    assert source.ported == is_python2
    assert (source.text != text) == is_python2


def test_next_runs_on_a_generator_that_came_as_a_parameter():
    code = "import Queue\ndef first(items): return items.next() / 2\nx = first(iter([5]))\n"
    exec(_port(OLD + code).text, found := {})
    assert found["x"] == 2


def test_division_is_only_reported_in_a_file_that_python3_may_have_run():
    source = _port("rate = 1 / 2\ndef unused(): return xrange(rate / 2)\n")
    assert source.text.startswith("rate = 1 / 2\n") and "range(rate // 2)" in source.text
    assert (1, "TFM011") in [(finding.line, finding.code) for finding in source.findings]


def test_a_ported_program_prints_what_python2_printed(workspace, small_engine):
    program = (
        "from helper import total\r\n"
        "def area((w, h)):\r\n"
        "    return w * h\r\n"
        "sizes = map(area, [(1, 2), (3, 4)])\r\n"
        "print sizes[1], len(sizes) / 2, total(sizes),\r\n"
        "print `'a'`, a / 2.0 if 0 else 010\r\n"
        "if 0: import tensorflow"
    )
    helper = "def total(a):\n    return reduce(lambda x, y: x + y, a) + len(xrange(0))\n"
    files = {"main.py": program, "helper.py": helper, "unrelated.py": "print 'a'\n"}
    files = {f"{'other' if 'unrelated' in x else 'app'}/{x}": text for x, text in files.items()}
    before = workspace.write(files).snapshot()
    report = workspace.convert().stdout
    assert "main.py:4 (now line 5): TFM012" in report and "unrelated.py:1: TFM014" in report
    assert (workspace / "other/unrelated.py").read_text() == "print 'a'\n"
    command = [sys.executable, "-B", "app/main.py"]
    assert subprocess.check_output(command, cwd=workspace.root) == b"12 1 14 'a' 8\n"
    workspace.convert("--check")
    workspace.run("undo", workspace.root)
    assert workspace.snapshot() == before


@pytest.mark.parametrize("old_file", ["main.py", "log.py"])
def test_python2_that_parses_is_known_by_the_program_that_it_is_in(workspace, old_file):
    files = {
        "main.py": "import log, model, modern, both\nif 0: import tensorflow\n"
        "print(model.run(5))\n",
        "log.py": "",
        "model.py": "def run(n):\n    pairs = zip('abcde', 'fghij')\n"
        "    return [[a for a, _ in pairs][: n / 2] for _ in 'ab']\n"
        "def rate(n):\n    return 1 / n\n",
        "modern.py": "from __future__ import division\nx = 1 / 2\n",
        "both.py": "if 0: import six\nx = zip('a', 'b')\n",
        "apart.py": "import tensorflow\nx = 1 / 2\n",
    }
    files[old_file] += "if 0: print 'a'\n"
    report = workspace.write(files).convert().stdout
    assert "classic_divide(1, n)" in (workspace / "model.py").read_text()
    assert not any(f"{name}.py:" in report for name in ("modern", "both", "apart"))
    printed = subprocess.check_output([sys.executable, "-B", "main.py"], cwd=workspace.root)
    assert printed == b"[['a', 'b'], ['a', 'b']]\n"
    workspace.convert("--check")


def test_a_real_error_in_python2_is_named_at_its_own_line(workspace, small_engine):
    workspace.write({"a.py": "print 'a'\nimport tensorflow\nx = = 1\n"})
    assert "a.py:3: TFM001" in workspace.convert(status=1).stdout


def test_an_implicit_relative_import_is_reported(workspace, small_engine):
    task = "import os, tensorflow, model\nprint 'a'\n"
    workspace.write({"trainer/__init__.py": "", "trainer/model.py": "", "trainer/task.py": task})
    assert "TFM015 `import model`" in workspace.convert().stdout


@pytest.mark.parametrize(
    ("code", "is_reported"),
    [
        ("sorted(a, cmp=f)", True),
        ("a.sort(lambda x, y: x - y)", True),
        ("a.sort(key=lambda x: x); np.sort(a, 1)", False),
        ("class A:\n  def __cmp__(self, other): pass", True),
        ("class A:\n  __metaclass__ = Registry", True),
        ("class A:\n  __metaclass__ = abc.ABCMeta", False),
    ],
)
def test_what_python3_no_longer_calls_is_reported(workspace, small_engine, code, is_reported):
    workspace.write({"a.py": f"import tensorflow\nprint 1\n{code}\n"})
    assert ("TFM013" in workspace.convert(status=None).stdout) == is_reported


def _printed(workspace, *arguments):
    return subprocess.check_output(
        [sys.executable, "-B", *arguments], cwd=workspace.root, text=True
    )


def test_division_and_lists_keep_their_meaning_in_every_module(workspace):
    recorded = Path(__file__).parent.parent / "legacy/python2"
    shutil.copytree(recorded, workspace.root, dirs_exist_ok=True)
    workspace.write({"tools/count.py": "print 7 / 2\n"}).convert()
    assert _printed(workspace, "main.py") == (recorded / "printed.txt").read_text()
    assert _printed(workspace, "shapes/areas.py") == "4\n"
    assert _printed(workspace, "tools/count.py") == "3\n"
    workspace.convert("--check")


@pytest.mark.parametrize(
    ("main", "is_python2"),
    [("lib.total(3)", True), ("lib.half(3)", False), ("lib.total(f'{a}')", False)],
)
def test_a_function_for_python2_counts_once_it_is_used(workspace, main, is_python2):
    library = "def total(n): return sum(xrange(n))\ndef half(n): return n / 2\n"
    workspace.write({"main.py": f"import tensorflow, lib\n{main}\n", "lib.py": library}).convert()
    assert ("classic_divide(n, 2)" in (workspace / "lib.py").read_text()) == is_python2


def test_arrays_and_frames_divide_as_they_did():
    import numpy as np
    import pandas as pd

    from keras_support.python2 import classic_divide, classic_divide_in_place

    counts = np.array([7, -7])
    assert classic_divide(counts, [2, 2]).tolist() == [3, -4]
    assert classic_divide(counts, 2.0).tolist() == [3.5, -3.5]
    assert classic_divide(pd.Series(counts), 2).tolist() == [3.5, -3.5]
    assert classic_divide_in_place(counts, np.int32(2)) is counts and counts.tolist() == [3, -4]


@pytest.mark.tensorflow
def test_tensors_divide_as_they_did():
    import tensorflow as tf

    from keras_support.python2 import classic_divide, classic_divide_in_place

    divide = tf.function(classic_divide, autograph=False)
    assert divide(tf.constant([7, -7]), 2).numpy().tolist() == [3, -4]
    assert divide(7, tf.constant(2.0)).numpy() == 3.5
    variable = tf.Variable(7)
    assert classic_divide_in_place(variable, 2).numpy() == 3 and variable.numpy() == 7


def test_a_module_that_a_python3_program_shares_keeps_its_division(workspace):
    files = {
        "old.py": "import tensorflow, shared\nprint shared.half(1)\n",
        "new.py": "import tensorflow, shared\nprint(f'{shared.half(1)}')\n",
        "shared.py": "def half(n): return n / 2\n",
    }
    report = workspace.write(files).convert(status=1).stdout
    assert (workspace / "shared.py").read_text() == files["shared.py"]
    assert "shared.py:1: TFM016" in report


@pytest.mark.tensorflow
def test_the_strings_of_tensors_are_texts(workspace):
    shutil.copy(Path(__file__).parent.parent / "legacy/python2_strings.py", workspace / "main.py")
    workspace.convert()
    assert _printed(workspace, "main.py") == "[1, 2] True <a b>\na b False\nb c True\n"
