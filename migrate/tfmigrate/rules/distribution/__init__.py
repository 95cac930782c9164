"""Rules that make one program compute the same on any number of workers."""
