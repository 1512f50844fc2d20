"""The second stage: a task's model from labelled rows."""
