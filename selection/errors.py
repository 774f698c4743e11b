"""The error of this package, which imports no sibling."""


class SelectionError(Exception):
    """Wrong input from the user. The command line prints the message alone and exits with 2."""
