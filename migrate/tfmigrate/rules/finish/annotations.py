"""An annotation that names a class of TF1 becomes a text, which Python does not evaluate."""

import ast

from tfmigrate.analysis.modules import parent
from tfmigrate.analysis.outside_names import is_legacy
from tfmigrate.analysis.project import Project
from tfmigrate.engine.context import Context
from tfmigrate.engine.registry import project_rule


@project_rule
def legacy_annotations(context: Context) -> None:
    for module in context.modules:
        typed: list[ast.arg | ast.AnnAssign] = [*module.all(ast.arg), *module.all(ast.AnnAssign)]
        written = [x.annotation for x in typed] + [x.returns for x in module.all(ast.FunctionDef)]
        for annotation in filter(None, written):
            if _names_legacy(context.project, annotation):
                text = context.literal(annotation, ast.unparse(annotation))
                context.editor(annotation).replace(annotation, text)


def _names_legacy(project: Project, annotation: ast.expr) -> bool:
    names = (x for x in ast.walk(annotation) if isinstance(x, ast.Name | ast.Attribute))
    symbols = (project.names.resolve(x) for x in names if not isinstance(parent(x), ast.Attribute))
    return any(isinstance(symbol, str) and is_legacy(symbol) for symbol in symbols)
