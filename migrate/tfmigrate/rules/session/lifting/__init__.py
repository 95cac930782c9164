"""Divides the constructor of a model among `call` and steps that compute from their arguments."""
