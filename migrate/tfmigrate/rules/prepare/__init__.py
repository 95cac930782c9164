"""Brings legacy code into the forms that later passes know. It stays TF1 code."""
