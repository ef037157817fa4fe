"""Showing a finished analysis: figures, and the page that holds them."""
