"""What a word is. Shared by training and queries, so it needs no compiler."""
