"""Converts TensorFlow 1 programs to Keras 3. The command line is the public interface."""

__version__ = "0.2.0"
