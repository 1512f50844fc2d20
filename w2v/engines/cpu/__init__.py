"""The default engine: compiled kernels on every core."""
