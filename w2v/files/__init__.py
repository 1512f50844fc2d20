"""Bytes in and out: decompression, decoding, tables, and writing that never leaves half a file."""
