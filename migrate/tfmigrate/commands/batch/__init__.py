"""Converts many repositories: a branch, a commit and a report for each."""
