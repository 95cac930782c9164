"""Finds the faults that show only when TensorFlow code runs on several replicas."""
