"""Starts a program under a probe: python launch.py JOB_FILE SCRIPT ARGS, or -m MODULE ARGS."""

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
    importlib.import_module(f"{_PACKAGE}.program").run(sys.argv[1], sys.argv[2:])
