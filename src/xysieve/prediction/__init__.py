"""Models that predict the responses, and their error on held-out samples."""
