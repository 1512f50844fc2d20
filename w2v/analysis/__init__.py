"""These modules work on finished vectors: they score, compare and draw them, and fit subwords to them."""
