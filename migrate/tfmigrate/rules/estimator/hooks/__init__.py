"""Hooks, scaffolds and exports become Keras callbacks and SavedModel signatures."""
