"""Arithmetic on hard calls that stay two bits each."""
