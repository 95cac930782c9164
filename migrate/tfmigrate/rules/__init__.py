"""The rules, in families that do not import each other. `passes` gives each rule its place."""
