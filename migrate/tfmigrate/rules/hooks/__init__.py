"""Hooks, scaffolds and exports become Keras callbacks and SavedModel signatures."""

from tfmigrate.registry import Phase

# Before the plain names, whose rules would take a hook's graph and session for a program's.
PHASE = Phase.PREPARE + 10
