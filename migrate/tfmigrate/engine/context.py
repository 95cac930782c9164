"""What a rule is given: the project's index, its editors, and a way to report."""

import ast
import contextlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from tfmigrate.analysis.constants import UNKNOWN, constant
from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.graph_building import is_traced
from tfmigrate.analysis.modules import (
    Module,
    N,
    module_of,
    parent,
    position,
    scope_of,
    statement_of,
)
from tfmigrate.analysis.names import Variable
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.analysis.project import Project
from tfmigrate.analysis.signatures import Unbindable, bind, is_none
from tfmigrate.base.conversion import Setting
from tfmigrate.base.findings import Code, Finding
from tfmigrate.editing import text as texts
from tfmigrate.editing.calls import Argument, as_written, rewrite_call
from tfmigrate.editing.editor import Editor
from tfmigrate.editing.imports import Imports

__all__ = ["UNKNOWN", "Call", "Context", "Original", "Run", "Site", "Unsupported", "constant"]


class Unsupported(Exception):
    """Raised by a rule that cannot convert its node soundly. The node stays, under a TODO."""

    def __init__(self, cause: str, remedy: str = "", code: Code | None = None) -> None:
        super().__init__(cause)
        self.cause, self.remedy, self.code = cause, remedy, code


class Withdrawal(Exception):
    """Ends a pass, which starts again and leaves `node` alone. See `Context.all_or_nothing`."""

    def __init__(self, node: ast.AST, refusal: Unsupported) -> None:
        super().__init__(refusal.cause)
        self.node, self.refusal = node, refusal


Place = tuple[PurePosixPath, int]  # A file, and a line of it as the user wrote it.


class Retreat(Exception):
    """Ends all passes, for edits that span several. They start again with `Run.retreats`."""

    def __init__(self, findings: dict[Place, Finding]) -> None:
        super().__init__(*findings.values())
        self.findings = findings


@dataclass(frozen=True)
class Original:
    """What rules may ask about a file as the user wrote it. Its tree does not last."""

    text: str
    lines: list[str]
    names_read: frozenset[str]
    identifiers: set[str]
    is_converted: bool

    @classmethod
    def of(cls, module: Module) -> "Original":
        read = frozenset(module.uses)
        return cls(module.text, module.lines, read, module.identifiers, module.is_converted)


@dataclass
class Run:
    """What lasts from one pass to the next."""

    source_version: str | None  # None if nothing tells.
    originals: Mapping[PurePosixPath, Original]
    writable: frozenset[PurePosixPath]
    # The files in which plain `tf` still means TensorFlow 1. Empty once the API pass has run.
    tf1_files: frozenset[PurePosixPath]
    retreats: Mapping[Place, Finding] = field(default_factory=dict)  # Statements to be left whole.
    settings: Sequence[Setting] = ()
    python2: frozenset[PurePosixPath] = frozenset()
    added_to_support: frozenset[str] = frozenset()  # As in the `Request`.
    unplaced_imports: frozenset[str] = frozenset()  # The same.
    excluded_words: Mapping[str, frozenset[str]] = field(default_factory=dict)  # The same.
    edited: set[PurePosixPath] = field(default_factory=set)  # By any pass so far.
    findings: list[Finding] = field(default_factory=list)
    # What is left in the final text, each with the node whose statement gets the TODO.
    leftovers: list[tuple[Finding, ast.AST]] = field(default_factory=list)
    mechanical: Counter[str] = field(default_factory=Counter)
    generated_names: dict[PurePosixPath, set[str]] = field(default_factory=dict)  # Of classes.
    # The files whose Estimators split each batch over towers themselves, so that it is global.
    towered: set[PurePosixPath] = field(default_factory=set)
    # The marks of the code that was dead or needless as the user wrote it.
    own_blemishes: dict[PurePosixPath, frozenset[object]] = field(default_factory=dict)

    @property
    def is_from_tf1(self) -> bool:
        return (self.source_version or "").startswith("1")

    def savepoint(self) -> Callable[[], None]:
        """A function that takes back all that rules record from now on."""
        saved = {name: _copied(value) for name, value in vars(self).items()}
        return lambda: vars(self).update(saved)


def _copied(value: Any) -> Any:
    """Containers are copied, and the nodes and findings in them are not."""
    if type(value) is dict:
        return {key: _copied(each) for key, each in value.items()}
    return value.copy() if isinstance(value, list | set | dict) else value


class Context:
    """One pass over the project. Its edits are applied together when it ends."""

    def __init__(self, run: Run, project: Project, withdrawn: Collection[ast.AST] = ()) -> None:
        self.run, self.project = run, project
        self.withdrawn = withdrawn  # The nodes at which an earlier try of this pass gave up.
        self.editors: dict[Module, Editor] = {}
        self.imports: dict[Module, Imports] = {}

    @property
    def modules(self) -> list[Module]:
        """Those that may be changed."""
        return [each for path, each in self.project.modules.items() if path in self.run.writable]

    def all(self, kind: type[N]) -> list[N]:
        return [node for module in self.modules for node in module.all(kind)]

    def editor(self, node: ast.AST) -> Editor:
        module = module_of(node)
        if module not in self.editors:
            self.editors[module] = Editor(module)
        return self.editors[module]

    def is_named_by_excluded(self, name: str) -> bool:
        """Whether a file that is not read may import this name, or call a method of that name."""
        words = self.run.excluded_words
        homes = (x.path.with_suffix("").parts for x in self.project.mentioning(name) if words)
        places = {self.project.root_name, *(part for parts in homes for part in parts)}
        return any(name in words.get(place, ()) for place in places)

    def is_needed_as_it_is(self, definition: ast.FunctionDef) -> bool:
        """Whether a file that this run leaves alone may use a function of a file's top level."""
        scope = scope_of(definition)
        if scope.parent is not None:
            return False
        if len(self.run.writable) < len(self.project.modules):
            uses = self.project.references(Variable(scope, definition.name))
            if any(module_of(use).path not in self.run.writable for use in uses):
                return True
        return self.is_named_by_excluded(definition.name)

    @contextlib.contextmanager
    def all_or_nothing(self, node: ast.AST) -> Iterator[None]:
        """If the block raises `Unsupported`, nothing that the pass has done remains.

        The refusal is reported at `node`, and the pass starts again with it in `withdrawn`.
        The rule must then leave alone that node and all that would not work without it.
        """
        try:
            yield
        except Unsupported as refusal:
            if node in self.withdrawn:
                raise
            raise Withdrawal(node, refusal) from None

    def defer_whole(self, node: ast.AST, edit: Callable[[], None]) -> None:
        """`Editor.defer`, for an edit that is `all_or_nothing`."""
        self.editor(node).defer(node, self.all_or_nothing(node)(edit))

    def call(
        self,
        node: ast.Call,
        signature: str = "*rest, **options",
        name: str = "",
        failure: str = "",
        unpacking: bool = False,
    ) -> "Call":
        """`node` with its arguments bound. If they do not fit, give up with `failure` and why."""
        name = name or self.project.called(node)
        try:
            return Call(self, node, name, bind(node, signature, unpacking))
        except Unbindable as error:
            raise Unsupported(f"{failure or f'{name} was not converted:'} {error}") from None

    def try_call(self, node: ast.Call, signature: str, unpacking: bool = False) -> "Call | None":
        try:
            return self.call(node, signature, unpacking=unpacking)
        except Unsupported:
            return None

    def text(self, node: ast.AST) -> str:
        """The source of `node`, with this pass's edits inside it."""
        return self.editor(node).text(node)

    def spell(self, node: ast.AST, name: str) -> str:
        """How the file of `node` writes the full name `name`. The import is added if it is used."""
        module = module_of(node)
        if module not in self.imports:
            self.imports[module] = Imports(self.project, module)
        return self.imports[module].spell(name)

    def support(self, node: ast.AST, name: str) -> str:
        """As `spell`, for a name such as "v1.get_weight" in `keras_support`."""
        return self.spell(node, f"keras_support.{name}")

    def strategy(self, node: ast.AST) -> str:
        return f"{self.support(node, 'distribute.multi_worker_strategy')}()"

    def literal(self, node: ast.AST, value: str) -> str:
        return texts.string_literal(value, module_of(node).quote)

    def report(self, code: Code, node: ast.AST, message: str, remedy: str = "") -> None:
        """A finding whose severity is ERROR also puts a TODO above the statement."""
        module = module_of(node)
        if module.path in self.run.writable:
            self.run.findings.append(code.at(module.path, module.origin(node), message, remedy))

    def is_tf1(self, node: ast.AST) -> bool:
        """Whether the TensorFlow name `node` has its TF1 meaning."""
        flavor = self.project.flavor_of(node)
        return flavor == "v1" or (not flavor and module_of(node).path in self.run.tf1_files)


@dataclass
class Site:
    """A node that a rule is asked about, with the context's methods at hand."""

    context: Context
    node: Any
    name: str = ""  # The legacy name that matched, such as "tf.nn.dropout".

    @property
    def project(self) -> Project:
        return self.context.project

    @property
    def editor(self) -> Editor:
        return self.context.editor(self.node)

    @property
    def statement(self) -> ast.stmt:
        return statement_of(self.node)

    @property
    def member(self) -> str:
        """The last word of `name`."""
        return self.name.rpartition(".")[2]

    @property
    def in_model(self) -> bool:
        """Whether the node may run inside a model. Known until models have become classes."""
        return estimators(self.project).in_model(self.node) or is_traced(self.project, self.node)

    @property
    def was_converted(self) -> bool:
        """Whether an earlier run converted the node's file."""
        return self.context.run.originals[module_of(self.node).path].is_converted

    def text(self, node: ast.AST | None = None) -> str:
        return self.context.text(node or self.node)

    def argument(self, node: ast.AST) -> str:
        """The text of `node`, fit to be passed as an argument."""
        return texts.parenthesized(self.text(node), texts.ARGUMENT)

    def spell(self, name: str) -> str:
        return self.context.spell(self.node, name)

    def support(self, name: str) -> str:
        return self.context.support(self.node, name)

    def literal(self, value: str) -> str:
        return self.context.literal(self.node, value)

    def report(self, code: Code, message: str, remedy: str = "") -> None:
        self.context.report(code, self.node, message, remedy)

    def drop(self) -> str:
        """Remove the statement that is this call. Inside an expression, the call becomes None."""
        if not isinstance(statement := parent(self.node), ast.Expr):
            return "None"
        self.editor.remove_later(statement)
        return self.text()


@dataclass
class Call(Site):
    """A call whose arguments are bound to the parameters of its legacy signature."""

    arguments: dict[str, ast.expr] = field(default_factory=dict)

    def __getitem__(self, parameter: str) -> str:
        """The argument's text, fit to be passed as an argument."""
        return self.operand(parameter, texts.ARGUMENT)

    def operand(self, parameter: str, needed: int = texts.ATOM) -> str:
        """The argument's text, in parentheses if an operator beside it would take it apart."""
        return texts.parenthesized(self.text(self.require(parameter)), needed)

    def require(self, parameter: str) -> ast.expr:
        """The argument. Gives up if it is missing."""
        if parameter not in self.arguments:
            raise Unsupported(f"the call of {self.name} lacks its argument `{parameter}`")
        return self.arguments[parameter]

    def get(self, parameter: str, default: str = "None") -> str:
        return self[parameter] if parameter in self.arguments else default

    def given(self, parameter: str) -> bool:
        """Whether it is passed, as anything but the literal None."""
        return not is_none(self.arguments.get(parameter))

    def constant(self, parameter: str, default: Any = None) -> Any:
        return constant(self.arguments.get(parameter), default)

    def refuse(self, *parameters: str) -> None:
        """Give up if any of these is given."""
        for parameter in filter(self.given, parameters):
            raise Unsupported(f"the argument `{parameter}` of {self.name} has no equivalent")

    def leading(self, parameters: Iterable[str]) -> "Call":
        """This call with these arguments bound first, so that they can be passed by position."""
        order = {name: self.arguments[name] for name in parameters} | self.arguments
        return Call(self.context, self.node, self.name, order)

    def rewrite(
        self,
        function: str | None = None,
        *,
        drop: Iterable[str] = (),
        rename: Mapping[str, str] | None = None,
        values: Mapping[str, str] | None = None,
        by_position: int | None = None,
        first: Iterable[str] = (),
        add: Mapping[str, str] | None = None,
    ) -> str:
        """This call with another function and other arguments, in the layout that it had.

        Arguments that were passed by position stay so up to the first that is dropped or
        renamed, or up to `by_position` of them; the others get keywords. `first` are new leading
        arguments, `values` are new texts for old ones, and `add` are new keyword arguments.
        """
        drop, rename, values = set(drop), rename or {}, values or {}
        written = sorted(all_arguments(self.node), key=position)
        limit = len(self.node.args) if by_position is None else by_position
        new = [Argument(None, value) for value in first]
        for index, (parameter, node) in enumerate(self.arguments.items()):
            if parameter in drop or parameter in rename:
                limit = min(limit, index) if by_position is None or parameter in drop else limit
            if parameter not in drop:
                bare = parameter == "**" or (index < limit and node in self.node.args)
                keyword = None if bare else rename.get(parameter, parameter)
                new.append(Argument(keyword, values.get(parameter), written.index(node)))
        new += [Argument(keyword, value) for keyword, value in (add or {}).items()]
        (start, end), head = map(module_of(self.node).span, (self.node, self.node.func))
        if new == as_written(self.node) and head[0] == start:
            return (function or self.text(self.node.func)) + self.editor.text_between(head[1], end)
        return rewrite_call(self.text(), function, new)
