"""Sessions whose graphs have no weights need no model: their ops run as they are written."""
