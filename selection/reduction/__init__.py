"""Reduces model-based tests by MC/DC and similarity, after Zafar et al.'s TIGER+."""
