"""The Python, NumPy, SciPy, pandas and scikit-learn that current TensorFlow runs with."""
