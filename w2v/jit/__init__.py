"""The tracer: it compiles kernels that are written in Python. No other part touches LLVM."""
