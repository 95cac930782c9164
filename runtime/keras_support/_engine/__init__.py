"""The model base and its loops."""
