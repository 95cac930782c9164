"""Moves layers, metrics and optimizers to where Keras code has them, where that is the same."""
