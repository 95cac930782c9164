"""Runs a program before and after its conversion, and compares the numbers."""
