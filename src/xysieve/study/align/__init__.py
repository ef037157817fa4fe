"""Pairing the samples of two tables, and saying why they cannot be paired."""
