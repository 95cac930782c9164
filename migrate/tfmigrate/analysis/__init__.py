"""A project-wide index of names, values, calls and entry points, built on `ast`."""
