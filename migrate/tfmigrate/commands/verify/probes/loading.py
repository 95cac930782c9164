"""Imports modules and runs test files, each in a process of its own, and records what fails."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import inspect
import os
import signal
import sys
import traceback
import unittest
from typing import Any, Iterator

from .job import Job
from .patching import user_line
from .recording import Writer

IMPORT, TESTS = "import", "tests"
IMPORT_SECONDS = 30  # A script without a guard trains when it is imported.


def run(job: Job, trials: list[str]) -> None:
    """`trials` holds a kind and a file in turn."""
    writer = Writer(job.recording)
    with contextlib.suppress(ImportError):  # Once for all, since it takes most of their time.
        version = importlib.import_module("tensorflow").__version__
        writer.log("runtime", tensorflow=version, device="CPU")
    for kind, name in zip(trials[::2], trials[1::2]):
        _Trial(job.project, writer, kind, name).run()
    writer.log("finished")


class _Trial:
    def __init__(self, project: str, writer: Writer, kind: str, name: str) -> None:
        self._project, self._writer, self._kind, self._name = project, writer, kind, name
        self._path = os.path.abspath(name)

    def run(self) -> None:
        """In a fork, so that no module meets another's flags or graph."""
        child = os.fork()
        if not child:
            try:
                self._attempt()
            finally:
                os._exit(0)
        status = os.waitpid(child, 0)[1]
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGALRM:
            self._log(unfinished=True)
        elif status:
            self._log(error="Its process died.", line=f"{self._name}:1")

    def _log(self, test: str = "", raised: BaseException | None = None, **fields: Any) -> None:
        if raised is not None:
            told = traceback.format_exception_only(type(raised), raised)
            fields["error"] = told[-1 if isinstance(raised, SyntaxError) else 0].strip()
            line = user_line(self._project, traceback.extract_tb(raised.__traceback__))
            fields["line"] = line or f"{self._name}:1"
        self._writer.log("trial", kind=self._kind, file=self._name, test=test, **fields)

    @contextlib.contextmanager
    def _logged(self, test: str = "") -> Iterator[None]:
        try:
            yield
        except unittest.SkipTest:
            self._log(test, skipped=True)
        except BaseException as error:
            self._log(test, None if isinstance(error, SystemExit) and not error.code else error)
        else:
            self._log(test)

    def _attempt(self) -> None:
        top, parts = os.path.dirname(self._path), [os.path.basename(self._path)[: -len(".py")]]
        while os.path.exists(os.path.join(top, "__init__.py")):
            top, package = os.path.split(top)
            parts.insert(0, package)
        sys.argv = [self._path]
        sys.path[:1] = [top, os.getcwd(), self._project]
        sys.path.append(os.path.dirname(self._path))
        module = ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
        if self._kind == IMPORT:
            signal.alarm(IMPORT_SECONDS)
        elif "absl.flags" in sys.modules:  # `tf.test.main` would have parsed them.
            sys.modules["absl.flags"].FLAGS.mark_as_parsed()
        with self._logged():
            if self._kind == IMPORT:
                self._import(module)
            elif importlib.util.find_spec("pytest") is not None:
                self._with_pytest()
            else:
                self._with_unittest(self._import(module))

    def _import(self, name: str) -> Any:
        if "." in name or os.path.basename(self._path) == "__init__.py":
            return importlib.import_module(name)
        # A module of the same name, such as `types`, may have been imported already.
        spec: Any = importlib.util.spec_from_file_location(name, self._path)
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(name, module)
        spec.loader.exec_module(module)
        return module

    def _with_pytest(self) -> None:
        trial = self

        class Listener:
            def pytest_runtest_logreport(self, report: Any) -> None:
                if report.skipped or (report.passed and report.when == "call"):
                    trial._log(report.nodeid.partition("::")[2], skipped=report.skipped)

            def pytest_exception_interact(self, node: Any, call: Any) -> None:
                error = call.excinfo.value
                collecting = type(error).__name__ == "CollectError" and error.__cause__
                trial._log(node.nodeid.partition("::")[2], collecting or error)

        options = ["-q", "-o", "addopts=", "-p", "no:cacheprovider", self._path]
        importlib.import_module("pytest").main(options, plugins=[Listener()])

    def _with_unittest(self, module: Any) -> None:
        for suite in unittest.defaultTestLoader.loadTestsFromModule(module):
            suite.run(_Listener(self))
        for name, test in list(vars(module).items()):
            plain = inspect.isfunction(test) and not inspect.signature(test).parameters
            if plain and name.startswith("test"):
                with self._logged(name):
                    test()


class _Listener(unittest.TestResult):
    def __init__(self, trial: _Trial) -> None:
        super().__init__()
        self._trial = trial

    def _log(self, test: Any, error: Any = None, **fields: Any) -> None:
        name = getattr(test, "_testMethodName", None)
        title = f"{type(test).__name__}::{name}" if name else ""
        self._trial._log(title, error and error[1], **fields)

    def addSuccess(self, test: Any) -> None:
        self._log(test)

    def addSkip(self, test: Any, reason: str) -> None:
        self._log(test, skipped=True)

    def addError(self, test: Any, err: Any) -> None:
        self._log(test, err)

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err is not None:
            self._log(test, err)
