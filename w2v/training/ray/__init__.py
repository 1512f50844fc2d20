"""This runner trains with the CPU engine on many machines, through Ray.

Start with `driver.py` and `worker.py`. docs/how-it-works.md describes the algorithm.
"""
