import json

import pytest


@pytest.mark.parametrize(
    "work", ["import tensorflow as tf\ntf.contrib.gan.x\n", "print 1\nexecfile('a')\n"]
)
@pytest.mark.parametrize("called", ["near", "far"])
def test_an_import_in_a_function_blocks_only_those_who_call_it(workspace, work, called):
    library = "import tensorflow\ndef near(): pass\ndef far():\n    import remote\n"
    main = f"import library\nif __name__ == '__main__':\n    library.{called}()\n"
    workspace.write({"remote.py": work, "library.py": library, "main.py": main})
    report = json.loads(workspace.convert("--format", "json", status=None).stdout)
    assert {x["path"]: x["clear"] for x in report["entry_points"]} == {"main.py": called == "near"}
