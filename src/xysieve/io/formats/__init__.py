"""A reader for each format. `xysieve.io.registry` lists them."""
