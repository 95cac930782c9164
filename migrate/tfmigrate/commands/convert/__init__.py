"""Plans the conversion of a project, and carries it out."""
