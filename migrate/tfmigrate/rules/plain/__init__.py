"""Plain API: names, ops, tf.data, flags, logging and lookup tables."""
