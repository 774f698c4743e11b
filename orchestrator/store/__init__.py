"""The SQLite store of campaigns, and the tapes beside it."""
