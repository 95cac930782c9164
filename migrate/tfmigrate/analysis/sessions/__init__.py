"""Which code belongs to Session programs, and what its values may hold."""
