"""Lets tests import the support package by the name that converted programs use."""

from pathlib import Path

__path__ = [str(Path(__file__).parents[3] / "templates/support")]
