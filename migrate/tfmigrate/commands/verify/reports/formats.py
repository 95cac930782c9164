"""The forms of the report."""

import dataclasses
import json
import math
from collections.abc import Callable
from typing import Any

from tfmigrate import __version__
from tfmigrate.commands.verify.reports import plots, wording
from tfmigrate.commands.verify.reports.publishing import published
from tfmigrate.commands.verify.result import Failure, Result
from tfmigrate.report import markdown, pages
from tfmigrate.report.wording import printable, program_of

JSON_VERSION = 1
_SHOWN_IN_TEXT = 3


def as_text(result: Result) -> str:
    lines = [f"{wording.title(result)}. {wording.headline(result)}"]
    found, failure = wording.findings(result), result.failure
    if not result.numbers:
        lines += [f"  {x.converted_line}: {wording.sentence(x)}" for x in found]
        found = []
    if failure and result.crashed:
        lines += _last_output(failure)
        lines += ["", f"Before that, the programs part at {found[0].where}."] if found else []
    for first in found[:1]:
        lines.append(f"  {wording.sentence(first)}")
        told = {
            "Likely cause": first.cause,
            "Original": first.original_line,
            "Converted": first.converted_line,
        }
        lines += [f"  {label}: {text}" for label, text in told.items() if text]
    if later := found[1:]:
        lines += ["", f"{len(later)} more may follow from that:"]
        lines += [f"  At {x.where}: {wording.sentence(x)}" for x in later[:_SHOWN_IN_TEXT]]
    if failure and not result.crashed:
        place = f" at {failure.line}" if failure.line else ""
        lines += ["", f"The {failure.side} program failed{place}: {failure.error.splitlines()[0]}"]
        lines += _last_output(failure)
    lines += ["", *(f"{label}: {text}" for label, text in wording.facts(result).items())]
    lines += [f"Note: {note}" for note in wording.notes(result)]
    return "".join(f"{printable(line)}\n" for line in lines)


def _last_output(failure: Failure) -> list[str]:
    return [f"  | {line[:200]}" for line in failure.output.splitlines()]


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(result: Result) -> str:
    data = {
        "version": JSON_VERSION,
        "tfmigrate": __version__,
        "verdict": result.verdict.value,
        "summary": wording.headline(result),
        "command": result.command,
        "workers": result.workers,
        "replicas": result.replicas,
        "runtimes": result.runtimes,
        "tolerances": dataclasses.asdict(result.tolerances),
        "compared": {name.replace(" ", "_"): number for name, number in result.compared.items()},
        "differences": [dataclasses.asdict(each) for each in result.differences],
        "failure": result.failure and dataclasses.asdict(result.failure),
        "notes": result.notes,
        "noise_gradients": result.noise_gradients,
        "largest_errors": result.largest_errors,
        "losses": [{"original": first, "converted": second} for first, second in result.losses],
        "update_errors": result.update_errors,
    }
    return json.dumps(_finite(data), indent=2) + "\n"


def _page(template: str, result: Result, public: Result, **more: Any) -> str:
    """Pages get passed on, so a template is given only the result's `public` part."""
    page = pages.environment().get_template(template)
    return page.render(
        result=public,
        title=wording.title(result),
        headline=wording.headline(public),
        program=" ".join(program_of(result.command)),
        facts=wording.facts(public),
        notes=wording.notes(public),
        sentence=wording.sentence,
        **more,
    )


def as_markdown(result: Result) -> str:
    return _page(
        "parity.md.jinja", result, published(result), prose=markdown.prose, code=markdown.code
    )


def as_html(result: Result) -> str:
    public = published(result, variables=result.update_errors)  # Their names title the plots.
    return _page(
        "parity.html.jinja",
        result,
        public,
        loss_plot=plots.loss_plot(public),
        error_plots=plots.error_plots(public),
    )


FORMATS: dict[str, Callable[[Result], str]] = {
    "text": as_text,
    "json": as_json,
    "markdown": as_markdown,
    "html": as_html,
}
