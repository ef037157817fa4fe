"""Passes over X: blocks, tiles, threads and Dask."""
