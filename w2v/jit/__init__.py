"""The tracer compiles kernels that are written in Python. No other package touches LLVM."""
