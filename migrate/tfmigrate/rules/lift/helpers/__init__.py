"""Turns the functions and classes that make weights into layers, and their calls into attributes."""
