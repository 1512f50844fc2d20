"""The CPU engine. All of it but `engine.py` is traced: see `jit/code.py` for how to read that."""
