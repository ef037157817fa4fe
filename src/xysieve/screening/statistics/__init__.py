"""The statistics. Each has its entry in `xysieve.catalogue`."""
