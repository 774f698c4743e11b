"""Suites, relations and verdicts, and the built-in suites."""
