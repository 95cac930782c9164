"""One rule, or one table of API mappings, per module. The engine finds them by itself."""
