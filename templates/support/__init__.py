"""What Keras 3 lacks to train this program on many workers with the numbers that TF1 gave."""
