"""Batches, gradients and the exchange between replicas."""
