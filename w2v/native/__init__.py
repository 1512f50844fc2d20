"""All that touches the insides of numba and LLVM."""
