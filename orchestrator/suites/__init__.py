"""Finding, loading, fingerprinting and shipping a suite."""
