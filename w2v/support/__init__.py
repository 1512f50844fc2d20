"""This package holds what any program needs: options, extras, cores, memory, threads, signals, locks and progress."""
