"""Jinja scaffolds, and the sources of the support package."""
