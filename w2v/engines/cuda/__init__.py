"""This engine trains on an NVIDIA GPU, through CuPy."""
