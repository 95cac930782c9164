"""Variables, scopes, layers, initializers and regularizers."""
