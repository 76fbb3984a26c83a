"""A run's folder. No other code knows the format, and nothing here loads NumPy until arrays are read."""
