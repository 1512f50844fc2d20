"""Scores for a model: on analogies and word pairs, and as a recommender."""
