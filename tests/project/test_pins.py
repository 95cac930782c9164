from pathlib import PurePosixPath

import pytest

from tfmigrate.project.pins import pinned_version


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("requirements.txt", "numpy\ntensorflow==1.12.0\n", "1.12"),
        ("requirements.txt", "Tensorflow_GPU >= 1.11.0  # GPU\n", "1.15"),
        ("requirements.txt", "tensorflow>=1.4,<1.14; python_version<'3.8'\n", "1.13"),
        ("requirements.txt", "tensorflow~=2.3.1\n", "2.3"),
        ("requirements.txt", "tensorflow==1.15.*\n", "1.15"),
        ("requirements.txt", "tensorflow==2.0.0rc1\n", "2.0"),
        ("requirements.txt", "tensorflow<2\n", "1.15"),
        ("requirements.txt", "tensorflow>=2.22\n", None),
        ("requirements.txt", "tensorflow\n", None),
        ("requirements.txt", "# tensorflow==1.1\ntensorflow-hub==1.2\n", None),
        ("requirements.txt", "tensorflow==1.15\ntensorflow-cpu==2.4\n", None),
        ("setup.py", "setup(install_requires=['six', 'tensorflow>=1.15.2,<2'])\n", "1.15"),
        ("setup.cfg", "[options]\ninstall_requires =\n    tensorflow==2.8.4\n", "2.8"),
        ("pyproject.toml", 'dependencies = ["tensorflow[and-cuda]==2.15.1"]\n', "2.15"),
        ("pyproject.toml", 'tensorflow = "^1.13"\n', "1.15"),
        ("pyproject.toml", 'tensorflow = { version = "~2.4", optional = true }\n', "2.4"),
    ],
)
def test_the_pinned_version_is_read(name, text, expected):
    assert pinned_version({PurePosixPath(name): text}) == expected


def test_the_pin_nearest_to_the_root_reaches_the_engine(workspace, small_engine):
    files = {"requirements.txt": "tensorflow==1.14\r\n".encode("utf-16"), "a.py": ""}
    workspace.write(files | {"docs/x/requirements.txt": "tensorflow==2.9\n"}).convert("--check")
    assert small_engine.requests[0].pinned_version == "1.14"
