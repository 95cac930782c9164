import codecs

import pytest

pytestmark = pytest.mark.usefixtures("small_engine")

FORMS = {
    "bom": codecs.BOM_UTF8 + "# 中文\nx = OLD\n".encode(),
    "crlf": b"a = 1\r\nx = OLD\r\n",
    "cr": b"a = 1\rx = OLD\r",
    "mixed": b"a = 1\r\nb = 2\nx = OLD\nc = '''\r\n'''\n",
    "tabs": b"if 1:\n\tx = OLD\n",
    "no final newline": b"a = 1\r\nx = OLD",
    "untouched last line": b"x = OLD\na = 1",
    "gbk": "# coding: gbk\n# 中文\nx = OLD\n".encode("gbk"),
    "latin-1": "# café -*- coding: latin-1 -*-\nx = OLD, 'é\x85'\n".encode("latin-1"),
    "form feed": "\x0c\na = '\u2028'\nx = OLD\n".encode(),
    "bytes with two spellings": b"# coding: cp932\n# \x87\x90\nx = OLD\n",
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_a_file_keeps_its_form(workspace, small_engine, content):
    workspace.write({"a.py": content}).convert()
    assert (workspace / "a.py").read_bytes() == content.replace(b"OLD", b"NEW")
    (text,) = small_engine.requests[0].sources.values()
    assert text.endswith("\n") and "\r" not in text and "\ufeff" not in text


def test_new_lines_end_as_the_line_that_they_replace(workspace):
    workspace.write({"a.py": b"a = 1\n# SUPPORT\r\nb = 2\r\n"}).convert()
    expected = b"a = 1\nimport os\r\nfrom keras_support.layers import dense\r\nb = 2\r\n"
    assert (workspace / "a.py").read_bytes() == expected


@pytest.mark.parametrize("mode", [0o755, 0o600, 0o444])
def test_a_file_keeps_its_mode(workspace, mode):
    workspace.write({"a.py": "OLD\n"})
    (workspace / "a.py").chmod(mode)
    workspace.convert()
    assert workspace.snapshot()["a.py"] == (b"NEW\n", 0o100000 | mode)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"OLD\ndef f(:\n", "bad.py:2: TFM001"),
        (b"OLD\n\n# caf\xe9\n", "bad.py:3: TFM001 This file was left as it was: byte 0xe9"),
        (b"# coding: klingon\nOLD\n", "unknown encoding"),
        (b"# coding: hex\nOLD\n", "not an encoding"),
        ("OLD\n".encode("utf-16"), "UTF-16"),
        (b"OLD\n\0\n", "bad.py:2: TFM001"),
        (b"OLD\n" + b"#" * 2**21, "TFM002 This file was left as it was: it is larger than 2 MiB"),
        (b"OLD\nx = " + b"+".join([b"1"] * 1600), "bad.py:2: TFM002"),
        (b"x = " + b"+".join([b"OLD"] * 30_000), "TFM002"),
        (b"x = " + b"[" * 5000 + b"OLD" + b"]" * 5000, "TFM002"),
        (b"x = " + b"-" * 50_000 + b"OLD", "TFM002"),
        (b"x = BREAK\n", "bad.py:1: TFM003"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_named_and_left_while_the_rest_converts(workspace, content, expected):
    result = workspace.write({"bad.py": content, "good.py": "OLD\n"}).convert(status=1)
    assert expected in result.stdout
    assert (workspace / "bad.py").read_bytes() == content
    assert (workspace / "good.py").read_text() == "NEW\n"
