"""Checks the finished text against what it will run on. What is not known to work gets a TODO."""
