"""The commands: thin wrappers over the library, and the only code that prints."""
