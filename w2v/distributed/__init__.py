"""Training on many machines, each with the CPU engine."""
