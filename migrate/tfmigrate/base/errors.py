"""The one failure that a user is meant to read."""


class ToolError(Exception):
    """The tool could not do its job at all. The message names the file, cause and remedy."""
