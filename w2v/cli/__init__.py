"""The commands turn flags into keywords, call the library's public functions, and print. No other code prints."""
