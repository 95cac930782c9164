"""Code that runs inside the user's program and records what it computes.

It runs on Python 3.7 and where tfmigrate is not installed, so it imports only its own modules,
NumPy and, once the program has, TensorFlow.
"""
