"""A `FedModel`: one traced graph, of which each step runs the part that it needs."""
