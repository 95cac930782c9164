"""Optimizers, schedules, gradients, assignments, losses and metrics."""
