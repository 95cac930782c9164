"""Runs passes over texts. It knows no rule, touches no file and imports no TensorFlow."""
