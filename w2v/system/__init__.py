"""What w2v asks of the machine and of Python: cores, memory, threads, signals, locks, bars and late imports."""
