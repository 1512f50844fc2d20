"""Fine-tuning, the second stage, teaches a pre-trained model a task from labelled rows."""
