"""Simulators under test, and what every system needs: context, encoding, tapes and tables."""
