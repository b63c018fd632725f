"""Files to examples to tokens to windows to batches, in NumPy alone."""
