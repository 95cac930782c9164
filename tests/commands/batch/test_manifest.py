import pytest

from tfmigrate.commands.batch.manifest import read_manifest

URL = "https://example.invalid/team/ranker.git"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_plain_list_is_read_as_people_save_it(workspace, encoding):
    text = f'# ours\r\n\r\n  {URL}  # first\r\n"模型 a/"\r\ngit@example.invalid:b/c\r\n{URL}'
    found = read_manifest(workspace.write({"list.txt": text.encode(encoding)}) / "list.txt")
    assert [(repository.label, repository.is_url) for repository in found] == [
        ("ranker", True),
        ("模型 a", False),
        ("c", True),
    ]
    assert found[1].source == str(workspace.root.resolve() / "模型 a")


def test_toml_gives_each_repository_its_own_settings(workspace):
    text = f"""
        [[repository]]
        source = "{URL}"
        ref = "v1"
        folder = './a\\b/'
        options = {{ source-version = "1.15" }}
        verify = "python3 train.py\xa0--name 'a b'"
    """
    (found,) = read_manifest(workspace.write({"repos": text}) / "repos")
    assert (found.ref, found.folder, found.options) == ("v1", "a/b", {"source-version": "1.15"})
    assert found.verify == ["--", "train.py", "--name", "a b"]


@pytest.mark.parametrize(
    ("value", "arguments"),
    [
        ("true", ["--"]),
        ("false", []),
        ("'--uncontained --'", ["--uncontained", "--"]),
        ("'--allow-network -- -m a'", ["--allow-network", "--", "-m", "a"]),
    ],
)
def test_verify_may_have_options_and_no_program(workspace, value, arguments):
    workspace.write({"repos": f"[[repository]]\nsource = 'a'\nverify = {value}"})
    assert read_manifest(workspace / "repos")[0].verify == arguments


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# nothing\n", "lists no repository"),
        ('{"repositories": []}', "TOML, or a list"),
        ("a\next://b\n", "in line 2"),
        ("version = 2\n[[repository]]\n", "version 1"),
        ("[repository]\nsource = 'a'\n", "double brackets"),
        ("[[repository]]\nsource = a\n", "manifest:2:"),
        ("[[repository]]\nref = 'a'\n", "`source` is missing"),
        ("[[repository]]\nsource = 'a'\nfoldr = 'b'\n", "use folder"),
        ("[[repository]]\nsource = 'a'\nref = 1.10\n", "in quotes"),
        ("[[repository]]\nsource = 'a'\nref = '--all'\n", "no name for a git"),
        ("[[repository]]\nsource = 'a'\nfolder = '../b'\n", "within the repository"),
        ("[[repository]]\nsource = 'a'\noptions.exclude = 1\n", "list of texts"),
        ("[[repository]]\nsource = 'a'\n[[repository]]\nsource = 'a'\nref = 'b'\n", "`branch`"),
        (f"{URL} main\n", "holds no space"),
        ("a\n" * 2**20, "larger than 1 MiB"),
        ("[[repository]]\nsource = 'a'\nverify = '--uncontained'\n", "with `--`"),
    ],
    ids=range(16),
)
def test_a_wrong_manifest_is_explained_before_anything_runs(workspace, text, expected):
    before = workspace.write({"manifest": text}).snapshot()
    assert expected in workspace.run("batch", workspace / "manifest", status=2).stderr
    assert workspace.snapshot() == before
