"""The `simorph` command."""
