"""This runner trains with the CPU engine on many machines, through Ray."""
