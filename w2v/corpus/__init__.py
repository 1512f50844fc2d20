"""From sources to a vocabulary and word ids on disk."""
