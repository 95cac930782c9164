"""Graph and Session programs become a `FedModel` with compiled steps."""
