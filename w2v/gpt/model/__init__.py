"""The decoder, and what both stages share: tokens, devices, the optimiser and saved folders. Read this first."""
