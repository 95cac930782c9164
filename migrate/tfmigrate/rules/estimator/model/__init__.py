"""Turns one model function into a Keras model class."""
