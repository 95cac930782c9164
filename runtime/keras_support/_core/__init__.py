"""The step, the store of variables and the cluster."""
