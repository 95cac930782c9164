"""Lets `python -m tfmigrate` stand in for the command."""

from tfmigrate.cli import main

if __name__ == "__main__":
    main(prog_name="tfmigrate")
