"""Turns Estimator programs into Keras models."""
