import pytest

pytestmark = pytest.mark.usefixtures("small_engine")


def test_settings_come_from_the_nearest_table_and_flags_win(workspace, small_engine):
    settings = (
        '\ufeff[tool.tfmigrate]\r\nsource-version = "1.14"\r\n'
        'exclude = "/sub/vendor"\r\nignore = ["TFM001"]'
    )
    files = {"sub/pyproject.toml": "", "sub/a.py": "MANUAL\n", "sub/vendor/b.py": "OLD\n"}
    workspace.write(files | {"pyproject.toml": settings})
    workspace.run("convert", workspace / "sub", "--check")
    workspace.run("convert", workspace / "sub", "--check", "--source-version", "2.15")
    assert [request.source_version for request in small_engine.requests] == ["1.14", "2.15"]


@pytest.mark.parametrize("pattern", ["./old/", "./old/a.py", "old\\a.py", ".\\old\\"])
def test_an_exclude_may_be_written_as_a_path(workspace, pattern):
    settings = f"[tool.tfmigrate]\nexclude = ['{pattern}']\n"
    workspace.write({"pyproject.toml": settings, "old/a.py": "OLD\n"}).convert("--check")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("source_version = '1.15'", "use source-version"),
        ("source-version = 1.10", 'such as "1.15"'),
        ("exclude = [1]", "list of texts"),
        ("exclude = ['!']", "is no pattern"),
        ("ignore = ['901']", "no finding code"),
        ("exclude = [", "pyproject.toml:"),
        ("a = " + "[" * 50_000, "pyproject.toml:"),
        ("#" * 2**20, "larger than 1 MiB"),
    ],
    ids=range(8),
)
def test_wrong_settings_stop_the_run_with_the_cause(workspace, line, expected):
    workspace.write({"pyproject.toml": f"[tool.tfmigrate]\n{line}\n", "a.py": "OLD\n"})
    assert expected in workspace.convert(status=2).stderr


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("MANUAL  # tfmigrate: ignore[TFM001]\n", 0),
        ("# tfmigrate: ignore[TFM900, tfm001]\nf(\n  MANUAL)\n", 0),
        ("f(MANUAL,\n  1)  # noqa # tfmigrate: ignore[TFM001]\n", 0),
        ("MANUAL  # tfmigrate: ignore[TFM002]\n", 1),
        ("a  # tfmigrate: ignore[TFM001]\nMANUAL\n", 1),
        ("MANUAL = '# tfmigrate: ignore[TFM001]'\n", 1),
    ],
)
def test_a_comment_silences_one_code_on_one_statement(workspace, text, status):
    workspace.write({"a.py": text}).convert(status=status)
