"""Finding, reading and writing the files of a project."""

SUPPORT_PACKAGE = "keras_support"
