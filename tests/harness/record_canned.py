"""Records what the canned Estimators of a file in tests/legacy/canned do on the old TensorFlow.

    PYTHON_WITH_OLD_TF tests/harness/record_canned.py tests/legacy/canned/NAME.py

A case is a function `case_*(model_dir)` that trains, and returns scores and predictions. It is run
once for a checkpoint to start from, and then again from there.
"""

import json
import sys
import tempfile
from pathlib import Path

if __name__ == "__main__":
    from record_mappings import plain
else:
    from tests.harness.record_mappings import plain


def source_of(path):
    """A file's text, after that of common.py if it says that it continues that."""
    text = path.read_text()
    continues = text.startswith("# Continues common.py")
    return (path.with_name("common.py").read_text() if continues else "") + text


def cases_in(path):
    namespace = {"__name__": "cases"}
    exec(compile(source_of(Path(path)), path, "exec"), namespace)
    return {name: case for name, case in namespace.items() if name.startswith("case_")}


def saved(model_dir):
    import tensorflow as tf

    reader = tf.train.load_checkpoint(model_dir)
    types = reader.get_variable_to_dtype_map()
    return {name: [types[name].name, plain(reader.get_tensor(name))] for name in sorted(types)}


def record(case):
    with tempfile.TemporaryDirectory() as model_dir:
        case(model_dir)
        start = saved(model_dir)
        return {"start": start, "result": plain(case(model_dir)), "end": saved(model_dir)}


if __name__ == "__main__":
    for path in sys.argv[1:]:
        lines = [
            f"{json.dumps(name)}: {json.dumps(record(case), separators=(',', ':'))}"
            for name, case in cases_in(path).items()
        ]
        with open(path[: -len(".py")] + ".json", "w") as file:
            file.write("{\n" + ",\n".join(lines) + "\n}\n")
