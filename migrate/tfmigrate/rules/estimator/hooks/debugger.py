"""TF1's debugger watched a Session's graph, and changed no number."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Site
from tfmigrate.engine.registry import calls, node_rule

NO_DEBUGGER = Code(
    "TFM319",
    Severity.NOTE,
    "TF1's debugger is gone",
    "It needed a Session. The program runs without it, and computes the same.",
    "To step through the model, pass `run_eagerly=True` to `compile`. To find a NaN, call "
    "`tf.debugging.enable_check_numerics()`.",
    before="hooks.append(tf_debug.LocalCLIDebugHook())",
    after="hooks.append(without_debugger())",
)

_KINDS = ("LocalCLI", "TensorBoard", "Dumping", "Grpc")
_WRAPPING = ("", *(f"wrappers.{x}_wrapper." for x in ("local_cli", "dumping", "grpc")))
_HOOKS = [f"tf.python.debug.{x}{kind}DebugHook" for x in ("", "wrappers.hooks.") for kind in _KINDS]
_WRAPPERS = [f"tf.python.debug.{x}{kind}DebugWrapperSession" for x in _WRAPPING for kind in _KINDS]


@calls(*_HOOKS, signature="*rest, **options")
def debug_hook(call: Call) -> str:
    call.report(NO_DEBUGGER, "this now only logs that there is no debugger")
    return f"{call.support('v1.without_debugger')}()"


@calls(*_WRAPPERS, signature="sess, *rest, **options")
def debug_session(call: Call) -> str | None:
    call.report(NO_DEBUGGER, "the session runs without the debugger")
    if list(map(call.text, getattr(parent(call.node), "targets", []))) == [call["sess"]]:
        call.editor.remove(call.statement)
        return call.text()
    return call["sess"]


@node_rule(ast.Call, members=["add_tensor_filter"])
def tensor_filter(site: Site) -> None:
    debugged = any(x.name in (*_HOOKS, *_WRAPPERS) for x in site.project.made(site.node.func.value))
    if debugged and isinstance(parent(site.node), ast.Expr):
        site.editor.remove(site.statement)
