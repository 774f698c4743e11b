"""Bots that walk a social graph in simulated time, after the MIA paper (Ahlgren et al.)."""
