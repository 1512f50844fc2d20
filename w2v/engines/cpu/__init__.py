"""The CPU engine runs traced kernels on several threads. `jit/code.py` says how to read traced code.

Start with `engine.py`, and then read `loop.py` and `steps.py`, with `layers.py` beside them.
"""
