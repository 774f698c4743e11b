"""The systems under test: the built-in dispatchers, and the loading of a user's own."""
