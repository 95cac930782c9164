"""Converts TensorFlow's names, one at a time."""
