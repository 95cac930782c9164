"""Exports keep their signatures, and predictors still call them."""

import ast

from tfmigrate.analysis.estimators import estimators
from tfmigrate.analysis.modules import code_of, function_of
from tfmigrate.base.findings import Code, Severity
from tfmigrate.engine.context import Call, Context, Site
from tfmigrate.engine.registry import calls, node_rule, project_rule
from tfmigrate.engine.tables import Rewrite, equivalents, rewrites
from tfmigrate.rules.estimator.hooks.fed_values import PLACEHOLDERS

EXPORT = Code(
    "TFM320",
    Severity.WARNING,
    "An export keeps its signatures, but not the names of its tensors",
    "Signature names, input and output keys and method names are the same. The tensors behind them "
    "have other names, and only the chief writes the export.",
    "A client that feeds tensors by name must look the names up in the signature.",
    before="estimator.export_saved_model(folder, serving_input_fn)",
    after="export_model(model, folder, serving_input_fn)",
)

_EXPORT = "tf.estimator.export"
_RECEIVERS = {
    f"{_EXPORT}.ServingInputReceiver": "export.ServingInput",
    f"{_EXPORT}.TensorServingInputReceiver": "export.TensorServingInput",
}
_RAW = f"{_EXPORT}.build_raw_serving_input_receiver_fn"
_EXPORTERS = [f"tf.estimator.{kind}Exporter" for kind in ("", "Best", "Final", "Latest")]
_EQUIVALENTS = {
    _RAW: "export.raw_serving_input",
    f"{_EXPORT}.build_parsing_serving_input_receiver_fn": "export.parsing_serving_input",
    **{
        f"{_EXPORT}.{kind}Output": f"export.{kind}Output"
        for kind in ("Predict", "Classification", "Regression")
    },
    **{name: f"export.{name.rpartition('.')[2]}" for name in _EXPORTERS},
    **_RECEIVERS,
}
_EXPORT_START = "export_dir_base, serving_input_receiver_fn, assets_extra, as_text, checkpoint_path"
_METHODS = {
    "export_saved_model": f"{_EXPORT_START}, experimental_mode",
    "export_savedmodel": f"{_EXPORT_START}, strip_default_attrs",
}


equivalents(_EQUIVALENTS, any_version=True)
for _name, _target in _RECEIVERS.items():
    _row = Rewrite(_target, "features receiver_tensors !receiver_tensors_alternatives")
    rewrites(_name, _row, any_version=True)
_PREDICTOR = (
    "export_dir signature_def_key !signature_def !input_names !output_names tags -graph -config"
)
rewrites("tf.contrib.predictor.from_saved_model", Rewrite("export.Predictor", _PREDICTOR))


@project_rule
def serving_placeholders(context: Context) -> None:
    """The placeholders of the code that makes a receiver are the inputs of a signature."""
    project = context.project
    makers = {function_of(call) for call in project.calls_of(*_RECEIVERS, _RAW)}
    if not makers:
        return
    # A script's top level runs all sorts of things, so only its own lines count.
    code = makers | project.reach(x for x in makers if not isinstance(x, ast.Module))
    code -= estimators(project).model_code
    for node in project.calls_of(*PLACEHOLDERS):
        feeds = any(project.called(x).endswith("Session") for x in code_of([function_of(node)]))
        call = context.try_call(node, PLACEHOLDERS[project.called(node)])
        if call and function_of(node) in code and not feeds:
            text = call.rewrite(call.support("export.signature_input"), rename={"input": "default"})
            call.editor.replace(node, text)


@project_rule
def own_exporters(context: Context) -> None:
    """`Evaluation` calls an exporter's `export`, which passes TF1's arguments to `write`."""
    project = context.project
    for node in context.all(ast.ClassDef):
        for each in ast.walk(node) if set(project.outside_bases(node)) & set(_EXPORTERS) else ():
            match each:
                case ast.FunctionDef("export") | ast.Attribute(attr="export"):
                    if not project.name_of(each):
                        context.editor(node).rename(each, "write")


@node_rule(ast.Call, members=_METHODS)
def export(site: Site) -> str | None:
    method = site.node.func
    if site.project.name_of(method) or site.project.functions(method):
        return None
    call = site.context.call(site.node, f"{_METHODS[method.attr]}, serving_input_fn", method.attr)
    if call.given("experimental_mode") and "PREDICT" not in call["experimental_mode"]:
        call.refuse("experimental_mode")
    site.report(EXPORT, "the export keeps its signatures; the tensors in them have new names")
    return call.rewrite(
        site.support("export.export_model"),
        first=[site.text(method.value)],
        drop=["experimental_mode", "strip_default_attrs"],
        rename={"serving_input_fn": "serving_input_receiver_fn"},
    )


@calls(
    "tf.contrib.predictor.from_estimator",
    signature="estimator, serving_input_receiver_fn, output_key=None, graph=None, config=None",
)
def estimator_predictor(call: Call) -> str:
    folder = f"{call.spell('tempfile.mkdtemp')}()"
    arguments = f"{call['estimator']}, {folder}, {call['serving_input_receiver_fn']}"
    key = f", {call['output_key']}" if call.given("output_key") else ""
    exported = f"{call.support('export.export_model')}({arguments})"
    return f"{call.support('export.Predictor')}({exported}{key})"
