"""The `merge` of `switch`es with which slim's preprocessing ran one of several functions."""

import ast

from tfmigrate.analysis.modules import followed, parent
from tfmigrate.analysis.node_forms import all_arguments
from tfmigrate.editing import text as texts
from tfmigrate.engine.context import Context, Site, constant
from tfmigrate.engine.registry import project_rule

_MERGE, _SWITCH = (f"tf.python.ops.control_flow_ops.{name}" for name in ("merge", "switch"))


@project_rule
def random_selectors(context: Context) -> None:
    for merge in context.project.calls_of(_MERGE):
        match parent(merge):
            case ast.Subscript(
                ast.Call(
                    args=[
                        ast.ListComp(
                            branch,
                            [ast.comprehension(ast.Name(case), ast.Call(args=[_]) as cases, [])],
                        )
                    ]
                ),
                ast.Constant(0),
            ) as whole if context.project.called(cases) == "builtins.range":
                _as_switch_case(Site(context, whole), branch, case, cases)


def _as_switch_case(site: Site, branch: ast.expr, case: str, cases: ast.expr) -> None:
    switches = [x for x in ast.walk(branch) if site.project.called(x) == _SWITCH]
    match list(map(parent, switches)):
        case [
            ast.Subscript(
                ast.Call(
                    args=[value, ast.Call(args=[ast.Name() as index, ast.Name(other)]) as test]
                ),
                side,
            ) as taken
        ] if (other, constant(side), site.project.called(test)) == (case, 1, "tf.equal"):
            site.editor.replace(taken, texts.parenthesized(site.text(value)))
            dtypes = map(site.project.name_of, all_arguments(followed(index)))
            chosen, int32 = index.id, "tf.int32"
            if int32 not in dtypes:
                chosen = f"{site.spell('tf.cast')}({chosen}, {site.spell(int32)})"
            body = f"lambda {case}={case}: {site.argument(branch)}"
            branches = f"[{body} for {case} in {site.text(cases)}]"
            site.editor.replace(site.node, f"{site.spell('tf.switch_case')}({chosen}, {branches})")
            site.context.run.mechanical[_MERGE] += 1
