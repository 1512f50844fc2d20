"""This is what any program needs: options, late imports, cores, memory, threads, signals, locks and progress bars."""
