"""The work of each command. It is apart from `cli`, so that `--help` is quick."""
