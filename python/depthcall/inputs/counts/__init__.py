"""Reads per cell and bin, and the files that hold them."""
