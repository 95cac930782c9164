"""Picks the renderer for a format's name."""

from tfmigrate.report import data, text
from tfmigrate.report.model import Report


def render(report: Report, format_name: str) -> str:
    if format_name == "markdown":
        from tfmigrate.report import markdown  # Jinja is slow to import.

        return markdown.render(report)
    renderers = {
        "text": text.render,
        "json": data.render_json,
        "sarif": data.render_sarif,
        "github": data.render_github,
    }
    return renderers[format_name](report)
