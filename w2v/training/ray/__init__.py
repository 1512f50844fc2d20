"""This runner trains with the CPU engine on many machines, through Ray.

Start with `driver.py` and `worker.py`. docs/cluster.md describes the algorithm.
"""
