"""What `batch` leaves behind and sends away holds nothing that its owner did not mean to share."""

import base64
import functools
import http.server
import json
import os
import threading

import pytest

from tests.commands.batch.test_batch import BRANCH, _batch, _remote, gh  # noqa: F401
from tests.workspace import Workspace
from tfmigrate.base.git_urls import Address
from tfmigrate.commands.batch.manifest import Repository
from tfmigrate.commands.batch.records import Job
from tfmigrate.commands.batch.upgrading import _first_key

PASSWORDS = ["s3cret", "s3cret@s3cret", "s3cret/s3cret", "s3cret@s3cret/s3cret", "s3cret#s3cret?x"]
SECRET_URLS = [f"https://me:{password}@example.invalid/a/b.git" for password in PASSWORDS] + [
    "https://s3cret@example.invalid/a/b.git",
    "https://example.invalid/a/b.git?private_token=s3cret",
    "https://example.invalid/a/b.git?mail=me@s3cret.invalid&token=s3cret/s3cret",
    "https://me:s3cret@example.invalid/a/b.git#s3cret",
]


@pytest.fixture(autouse=True)
def only_local_git(monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


def _settings(monkeypatch, *pairs):
    monkeypatch.setenv("GIT_CONFIG_COUNT", str(len(pairs)))
    for index, (key, value) in enumerate(pairs):
        monkeypatch.setenv(f"GIT_CONFIG_KEY_{index}", key)
        monkeypatch.setenv(f"GIT_CONFIG_VALUE_{index}", value)


def _holders(folder):
    """The files and folders that have the secret in their name or their contents."""
    return [
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if "s3cret" in path.name or (path.is_file() and b"s3cret" in path.read_bytes())
    ]


@pytest.mark.parametrize("url", SECRET_URLS)
def test_only_the_host_and_the_path_are_public(url):
    address = Address.of(url)
    assert address.public == "https://example.invalid/a/b.git"
    assert Repository(url).key == Repository(address.public).key
    assert "s3cret" not in address.without_secrets(f"no '{address.full}/', no {url}, no s3cret")


@pytest.mark.parametrize(
    "url",
    [
        "https://s3cret/s3cret@example.invalid/b",
        "https://me:123/s3cret@example.invalid/b",
        "https://example.invalid/b?token=s3cret@s3cret/s3cret",
        "https://me:s3cret@s3cret/s3cret?s3cret@example.invalid/b",
        "https://me:s3cret@example.invalid?s3cret",
        "https://me:s3cret/b",
        "git@example.invalid:b?token=s3cret",
        "file:///a/b?token=s3cret",
    ],
)
def test_what_might_be_a_secret_is_taken_for_one(url):
    assert "s3cret" not in Address.of(url).public


@pytest.mark.parametrize(
    "url", ["ssh://git@[::1]:22/a", "git@example.invalid:a/b", "file:///a@b/c", "/a@b/c?d#e"]
)
def test_an_address_with_no_secret_stays_as_it_is(url):
    assert Address.of(url) == Address(url, url)


@pytest.mark.parametrize(
    "source", ["me:s3cret@example.invalid/b", "ftp://me:a/s3cret@x", "b?s3cret"]
)
def test_a_mistyped_url_is_not_quoted(workspace, source):
    done = workspace.write({"repos": source}).run("batch", workspace / "repos", status=2)
    assert "in line 1" in done.output and "s3cret" not in done.output


def test_a_failed_clone_leaves_no_secret_and_tells_its_cause(workspace):
    missing = f"{(workspace / 'gone.git').as_uri()}?private_token=s3cret"
    workspace.write({"repos": missing})
    done = workspace.run("batch", workspace / "repos", status=1)
    assert "does not appear to be a git repository" in done.output
    assert "s3cret" not in done.output and not _holders(workspace / "repos.batch")
    assert "does not appear" not in (workspace / "repos.batch/summary.html").read_text()


def test_a_pull_request_leaves_no_secret(workspace, gh, monkeypatch):  # noqa: F811
    bare, real = _remote(workspace, "b")
    url = "https://me:s3cret@example.invalid/b.git?private_token=s3cret"
    _settings(monkeypatch, (f"url.{real}.insteadOf", url), ("core.logAllRefUpdates", "always"))
    rows, _ = _batch(workspace, [url], "--pull-request")
    assert rows["b"]["commit"] == bare.git("rev-parse", BRANCH)
    assert not _holders(workspace / "repos.batch") and not _holders(gh.root)


def test_git_is_given_the_whole_password(workspace, monkeypatch):
    password = "s3cret@s3cret/s3cret"
    _remote(workspace, "b")[0].git("update-server-info")

    class Guarded(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == (
                f"Basic {base64.b64encode(f'me:{password}'.encode()).decode()}"
            ):
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    handler = functools.partial(Guarded, directory=workspace.root)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://me:{password}@127.0.0.1:{server.server_port}/b.git"
        assert Address.of(url).full.count("@") == 1  # Or git would look for another host.
        monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "http")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            rows, _ = _batch(workspace, [url])
        finally:
            server.shutdown()
    assert rows["b"]["state"] == "converted"
    assert not _holders(workspace / "repos.batch")


def test_a_folder_of_version_1_resumes_and_loses_its_secrets(workspace, monkeypatch):
    bare, real = _remote(workspace, "b")
    url, command = "https://example.invalid/b.git?token=s3cret", ["--", "train.py", "--key=s3cret"]
    _settings(monkeypatch, (f"url.{real}.insteadOf", url))
    _batch(workspace, [url])
    job = Job(Repository(url), str(workspace / "repos.batch"), False, False, 9, 9)
    old = Workspace(job.folder.rename(job.folder.with_name(_first_key(job))))
    assert "s3cret" in old.root.name
    record = json.loads((old / "record.json").read_text())
    for added in ("verdict", "parity_page", "cause"):
        del record[added]
    record |= {"version": 1, "verified": command, "parity": "passed", "parity_details": "s3cret"}
    reflog = (old / "clone/.git/logs/HEAD").read_text().replace("b.git", "b.git?token=s3cret")
    old.write({"record.json": json.dumps(record), "report.md": "s3cret"})
    old.write({"clone/.git/logs/HEAD": reflog}).git(
        "-C", "clone", "remote", "set-url", "origin", url
    )

    manifest = [f"[[repository]]\nsource = '{url}'\nverify = {command}"]
    rows, _ = _batch(workspace, manifest, "--push")
    assert rows["b"]["commit"] == record["commit"] == bare.git("rev-parse", BRANCH)
    assert "**Parity:** passed for `train.py`." in (job.folder / "report.md").read_text()
    assert _holders(workspace / "repos.batch") == [rows["b"]["log"]]


def test_a_push_publishes_no_commit_or_tag_of_the_owner(workspace, monkeypatch):
    bare, url = _remote(workspace, "remote")
    workspace.git("clone", "--quiet", url, "local")
    local = Workspace(workspace / "local").write({"private.txt": "mine"}).commit()
    local.git("tag", "--annotate", "--message", "Mine", "private")
    _settings(monkeypatch, ("push.followTags", "true"))
    before = bare.snapshot()
    rows, _ = _batch(workspace, ["local"], "--push", status=1)
    assert "not on the remote" in rows["local"]["failure"] and not rows["local"]["pushed"]
    assert bare.snapshot() == before

    # The remote may have moved on to commits that the local repository has never seen.
    local.git("push", "--quiet", "--no-follow-tags", "origin", "main")
    later = bare.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Later")
    bare.git("update-ref", "refs/heads/main", later)
    rows, _ = _batch(workspace, ["local"], "--push")
    assert bare.git("rev-parse", BRANCH) == rows["local"]["commit"]
    assert not bare.git("tag")


def test_a_submodule_is_reported_as_not_read(workspace):
    outer = Workspace(workspace / "outer").write({"a.py": "a = 1\n"}).commit()
    outer.git("submodule", "add", "--quiet", _remote(workspace, "inner")[1], "lib/models")
    outer.commit()
    entry = "[[repository]]\nsource = 'outer'\n"
    manifest = [entry, f"{entry}folder = 'lib/models'", f"{entry}folder = 'lib'\n"]
    manifest[2] += "options.exclude = ['models']"
    rows, _ = _batch(workspace, manifest, status=1)
    assert (rows["outer"]["state"], rows["outer"]["not_read"]) == ("work-left", ["lib/models"])
    assert "TFM006" in (workspace / "repos.batch" / rows["outer"]["report"]).read_text()
    assert "Not read: lib/models" in (workspace / "repos.batch/summary.html").read_text()
    assert "is a submodule" in rows["outer/lib/models"]["failure"]
    assert rows["outer/lib"]["state"] == "unchanged"
