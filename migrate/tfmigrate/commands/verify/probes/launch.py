"""Starts a task of this package on any Python: python launch.py TASK JOB_FILE ARGS."""

import importlib
import importlib.util
import os
import sys

_PACKAGE = "tfmigrate_probes"

if __name__ == "__main__":
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[0] = os.getcwd()  # The modules beside this one must not hide the program's.
    spec = importlib.util.spec_from_file_location(_PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    task, job = (importlib.import_module(f"{_PACKAGE}.{name}") for name in (sys.argv[1], "job"))
    task.run(job.Job.load(sys.argv[2]), sys.argv[3:])
