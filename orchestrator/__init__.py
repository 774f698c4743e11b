"""Planning, workers, the store, reports and the command line."""
