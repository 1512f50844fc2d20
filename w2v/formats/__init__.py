"""Files of vectors: the model file, and the formats of other tools."""
