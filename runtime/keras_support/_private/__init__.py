"""Every use of a private name of Keras or TensorFlow."""
