"""Judges two recordings. Nothing here runs a program or imports TensorFlow."""
