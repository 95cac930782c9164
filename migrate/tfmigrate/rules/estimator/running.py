"""An Estimator's runs become `fit`, `evaluate` and `predict`."""

import ast
from typing import Any

from tfmigrate.analysis.estimators import (
    EVAL_SPEC,
    SIGNATURES,
    TRAIN_AND_EVALUATE,
    TRAIN_SPEC,
    Use,
    arguments,
)
from tfmigrate.analysis.modules import bindings_of, followed, function_of, parent, statement_of
from tfmigrate.analysis.roles import knows_roles
from tfmigrate.analysis.signatures import bind
from tfmigrate.analysis.statements import followed_alone
from tfmigrate.editing.naming import free_name
from tfmigrate.engine.context import UNKNOWN, Call, Context, Unsupported
from tfmigrate.engine.wrappers import under_strategy
from tfmigrate.rules.estimator.batch_sizes import Plan
from tfmigrate.rules.estimator.inputs import InputCall, is_array_input, needs_model
from tfmigrate.rules.estimator.subclasses import makes_instance


class Runs:
    """Each method edits one call, and expects the edits inside that call to have been made."""

    def __init__(self, context: Context, plans: dict[Use, Plan]) -> None:
        self.context, self.project, self.plans = context, context.project, plans
        self.uses = {use.call: use for use in plans}
        self._knows_roles = bool(plans) and knows_roles(self.project)

    def _bound(self, node: ast.Call, kind: str) -> Call:
        return Call(self.context, node, "", bind(node, SIGNATURES[kind]))

    def _model(self, node: ast.expr, user: ast.Call) -> str:
        """The model as a text that can be repeated."""
        text = self.context.text(node)
        if "(" in text:
            if not isinstance(parent(user), ast.stmt):
                raise Unsupported(
                    "an Estimator is made and used within one expression",
                    "Assign it to a variable in a statement of its own, and convert again.",
                )
            name = free_name(user, "model")
            code = f"{name} = {text}"
            if makes_instance(self.project, node):
                code = under_strategy(self.context, node, code)
            self.context.editor(node).insert_before(statement_of(user), code, False)
            self.context.editor(node).replace(node, name)
            return name
        return text

    def _dataset(self, use: Use, model: str | None, at: ast.AST) -> str:
        plan = self.plans[use]
        dataset = InputCall(self.context, use, model, plan.params).text()
        if plan.wrapper:
            wrapper = self.context.support(at, f"distribute.{plan.wrapper}")
            return f"{wrapper}({dataset}, {self.context.strategy(at)}{plan.options})"
        if not plan.in_scope:
            return dataset
        name, editor = free_name(at, "train_dataset"), self.context.editor(at)
        code = under_strategy(self.context, at, editor.at_margin(f"{name} = {dataset}", at))
        editor.insert_before(statement_of(at), code, False)
        return name

    def method(self, use: Use) -> None:
        assert isinstance(use.call.func, ast.Attribute)
        call = self._bound(use.call, use.kind)
        if use.kind == "train":
            text = self._train(call, use, self._model(use.call.func.value, use.call))
        else:
            receiver = use.call.func.value
            needed = needs_model(self.project, use.input_fn)
            model = self._model(receiver, use.call) if needed else call.text(receiver)
            dataset = self._dataset(use, model, use.call)
            text = (self._evaluate if use.kind == "evaluate" else self._predict)(call, dataset)
        self.context.run.mechanical[f"Estimator.{use.kind}"] += 1
        call.editor.replace(use.call, text)

    def _rewrite(self, call: Call, function: str | None, dataset: str, **more: Any) -> str:
        """The dataset goes first and by position, wherever `input_fn` stood."""
        drop = [*more.pop("drop", []), "input_fn"]
        rename = {"hooks": "callbacks", **more.pop("rename", {})}
        return call.rewrite(
            function, first=[dataset], drop=drop, rename=rename, by_position=0, **more
        )

    def _train(self, call: Call, use: Use, model: str) -> str:
        dataset = self._dataset(use, model, use.call)
        values, rename = {}, {"steps": "steps_per_epoch"}
        drop = [name for name in call.arguments if not call.given(name)]
        if call.given("max_steps"):
            limit = f"{model}.steps_until({call['max_steps']})"
            if call.given("steps"):
                values["steps"] = f"{call.operand('steps', 4)} or {limit}"
                drop.append("max_steps")
            else:
                values["max_steps"], rename["max_steps"] = limit, "steps_per_epoch"
        if call.given("saving_listeners"):
            key = "hooks" if call.given("hooks") else "saving_listeners"
            values[key], rename[key] = _callbacks(call, []), "callbacks"
            drop += ["saving_listeners"] if key == "hooks" else []
        text = self._rewrite(call, f"{model}.fit", dataset, values=values, rename=rename, drop=drop)
        if isinstance(parent(call.node), ast.Expr):
            return text
        return f"{text}.model"  # `train` returned the Estimator; `fit` returns its History.

    def _evaluate(self, call: Call, dataset: str) -> str:
        unused = isinstance(parent(call.node), ast.Expr)
        add = {} if unused else {"return_dict": "True"}
        return self._rewrite(call, None, dataset, add=add | self._by_all_workers())

    def _predict(self, call: Call, dataset: str) -> str:
        examples, batches = call.literal("examples"), call.literal("batches")
        single = call.constant("yield_single_examples", True)
        stream = examples if single else batches
        if single is UNKNOWN:
            stream = f"{examples} if {call.operand('yield_single_examples', 3)} else {batches}"
        rename, drop = {"predict_keys": "keys"}, ["yield_single_examples"]
        add = {"stream": stream} | self._by_all_workers()
        return self._rewrite(call, None, dataset, rename=rename, drop=drop, add=add)

    def _by_all_workers(self) -> dict[str, str]:
        """Every worker comes to each call of a program that cannot tell them apart."""
        return {} if self._knows_roles else {"distributed": "True"}

    def eval_spec(self, use: Use) -> None:
        call = self._bound(use.call, EVAL_SPEC)
        data = call.text(use.input_fn)
        if not is_array_input(self.project, use.input_fn):
            needed = needs_model(self.project, use.input_fn)
            dataset = self._dataset(use, "model" if needed else None, use.call)
            plain = dataset == f"{data}()"
            data = data if plain else f"lambda{' model' if needed else ''}: {dataset}"
        text = self._rewrite(call, call.support("callbacks.Evaluation"), data)
        self.context.run.mechanical[EVAL_SPEC] += 1
        call.editor.replace(use.call, text)

    def dissolved_spec(self, node: ast.Call) -> ast.Call | None:
        """The TrainSpec of a `train_and_evaluate`, if nothing else sees it."""
        given = (arguments(node, TRAIN_AND_EVALUATE) or {}).get("train_spec")
        spec = followed_alone(given) if given is not None else None
        if not isinstance(spec, ast.Call) or spec not in self.uses:
            return None
        if spec is given:
            return spec
        names = [x for x in ast.walk(spec) if isinstance(x, ast.Name)]
        rebound = any(
            spec.lineno < getattr(each, "lineno", 0) <= node.lineno
            for name in names
            for each in bindings_of(name)
            if function_of(each) is function_of(node)
        )
        return spec if not rebound and function_of(spec) is function_of(node) else None

    def train_spec(self, use: Use) -> None:
        """One that is passed around keeps its fields in a plain namespace."""
        call = self._bound(use.call, TRAIN_SPEC)
        self.plans[use].in_scope, in_scope = False, self.plans[use].in_scope
        dataset = self._dataset(use, "model", use.call)
        if in_scope:
            dataset = f"{call.support('data.in_scope')}(model.strategy, lambda: {dataset})"
        fields = [
            f"dataset=lambda model: {dataset}",
            f"max_steps={call.get('max_steps')}",
            f"callbacks={_callbacks(call, [])}",
        ]
        call.editor.replace(use.call, f"{call.spell('types.SimpleNamespace')}({', '.join(fields)})")

    def train_and_evaluate(self, node: ast.Call) -> None:
        call = self._bound(node, TRAIN_AND_EVALUATE)
        model, evaluation = self._model(call.arguments["estimator"], node), call["eval_spec"]
        used = not isinstance(parent(node), ast.Expr)
        if used and not isinstance(call.arguments["eval_spec"], ast.Name | ast.Attribute):
            name = free_name(node, "evaluation")
            call.editor.insert_before(call.statement, f"{name} = {evaluation}", False)
            evaluation = name
        spec = self.dissolved_spec(node)
        if spec is None:
            plan = call.operand("train_spec")
            given = [
                f"{plan}.dataset({model})",
                f"steps_per_epoch={model}.steps_until({plan}.max_steps)",
                f"callbacks=[*{plan}.callbacks, {evaluation}]",
            ]
        else:
            fields = self._bound(spec, TRAIN_SPEC)
            given = [self._dataset(self.uses[spec], model, node)]
            if fields.given("max_steps"):
                given.append(f"steps_per_epoch={model}.steps_until({fields['max_steps']})")
            given.append(f"callbacks={_callbacks(fields, [evaluation])}")
            if statement_of(spec) is not call.statement:
                call.editor.remove(statement_of(spec))
        text = f"{model}.fit({', '.join(given)})"
        self.context.run.mechanical[TRAIN_AND_EVALUATE] += 1
        if used:
            call.editor.insert_before(call.statement, call.editor.at_margin(text, node), False)
            text = f"({evaluation}.scores, {evaluation}.exports)"
        call.editor.replace(node, text)


def _callbacks(call: Call, more: list[str]) -> str:
    """One list of a call's hooks and listeners, and `more`."""
    items: list[str] = []
    for name in filter(call.given, ("hooks", "saving_listeners")):
        node = call.arguments[name]
        if isinstance(node, ast.List | ast.Tuple):
            items += map(call.text, node.elts)
        elif isinstance(followed(node), ast.List):
            items.append(f"*{call.operand(name)}")
        else:
            items.append(f"*({call.operand(name, 4)} or [])")
    return f"[{', '.join([*items, *more])}]"
