"""Two models side by side: how far they agree, and which words they use differently."""
