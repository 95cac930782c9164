"""Feature columns, and the layers that apply them."""
