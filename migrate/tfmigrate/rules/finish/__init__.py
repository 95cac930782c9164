"""Tidies imports and lines, and reports what is left."""
