"""The GPU engine, through CuPy."""
