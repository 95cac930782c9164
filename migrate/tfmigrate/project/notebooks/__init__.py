"""Shows a notebook's code cells as one module, and puts an edited module back into them."""

MARK = "#<tfmigrate:"  # Opens each comment that exists only in that module.
