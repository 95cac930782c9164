"""Removes what the conversion itself left dead or needless, and nothing that the user wrote so."""
