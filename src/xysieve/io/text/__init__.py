"""Delimited text: its lines, their cells, and the numbers in those."""
