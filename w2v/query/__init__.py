"""Questions put to a matrix of vectors: neighbours, scores, clusters and comparison."""
