"""Ports Python 2 source to Python 3: first its grammar, then its library and its meanings."""
