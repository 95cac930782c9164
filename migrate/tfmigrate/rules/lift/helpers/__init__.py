"""Turns what makes weights into layers, and its calls into attributes."""
