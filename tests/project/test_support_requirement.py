import pytest

pytestmark = pytest.mark.usefixtures("small_engine")

URL = "git+ssh://git@example.invalid/tfmigrate.git@v1#subdirectory=runtime"
WANTED = f"keras-support @ {URL}"
PROGRAM = {"jobs/train.py": "# SUPPORT\n"}
NEW = "tensorflow==2.22.*"


def _files(workspace):
    listed = workspace.snapshot((".tfmigrate",)).items()
    return {name: content.decode() for name, (content, _) in listed if content is not None}


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("requirements.txt", None, f"{WANTED}\n"),
        ("requirements.txt", "six", f"six\n{WANTED}"),
        ("requirements.txt", "keras_support@file:///old.whl  # Ours.\n", f"{WANTED}  # Ours.\n"),
        ("jobs/requirements.in", f"{NEW}\nkeras==3.16.*\n", f"{NEW}\n{WANTED}\nkeras==3.16.*\n"),
        (
            "setup.py",
            f"setup(install_requires=['{NEW}', 'keras==3.16.*'])\n",
            f"setup(install_requires=['{NEW}', '{WANTED}', 'keras==3.16.*'])\n",
        ),
    ],
)
def test_the_requirement_stands_in_for_the_copy(workspace, name, before, after):
    original = _files(workspace.write(PROGRAM | ({name: before} if before else {})))
    workspace.convert("--support", URL)
    files = _files(workspace)
    assert files.keys() == {*PROGRAM, name} and files[name] == after
    workspace.convert("--check", "--support", WANTED)
    workspace.convert("--check")
    workspace.run("undo", workspace.root)
    assert _files(workspace) == original


def test_the_setting_takes_a_copy_away(workspace):
    workspace.write(PROGRAM).convert()
    workspace.write({"pyproject.toml": f'[tool.tfmigrate]\nsupport = "{WANTED}"\n'}).convert()
    assert _files(workspace).keys() == {*PROGRAM, "pyproject.toml", "requirements.txt"}
    assert not (workspace / "keras_support").exists()


@pytest.mark.parametrize(
    "files",
    [
        {"keras_support/mine.py": "MINE = 1\n"},
        {"setup.py": "setup(packages=['jobs', 'keras_support'])\n"},
        {"requirements.txt": "six==1.0 --hash=sha256:0\n"},
    ],
)
def test_what_cannot_be_done_stops_the_run(workspace, files):
    workspace.write(PROGRAM).convert()
    before = workspace.write(files).snapshot()
    assert next(iter(files)) in workspace.convert("--support", URL, status=2).stderr
    assert workspace.snapshot() == before


def test_a_package_that_cannot_list_it_is_reported(workspace):
    poetry = '[tool.poetry.dependencies]\ntensorflow = "1.15"\n'
    workspace.write(PROGRAM | {"pyproject.toml": poetry})
    assert "TFM032" in workspace.convert("--support", URL).stdout


@pytest.mark.parametrize(
    "given",
    [
        *("keras-support", "keras-support==0.2.0", "ours @ https://example.invalid/a.whl"),
        *("https://SECRET@example.invalid/a.whl", "git+ssh://me:SECRET@example.invalid/a.git"),
        *("https://example.invalid/a.whl?token=SECRET", "file:///a.whl\nsix", "file:///a'.whl"),
    ],
)
def test_bare_names_and_secrets_are_refused(workspace, given):
    before = workspace.write(PROGRAM).snapshot()
    assert "SECRET" not in workspace.convert("--support", given, status=2).stderr
    assert workspace.snapshot() == before
