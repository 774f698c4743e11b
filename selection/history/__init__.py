"""Selection that learns from past results."""
