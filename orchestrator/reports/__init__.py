"""Campaigns and checks as people and other programs read them."""
