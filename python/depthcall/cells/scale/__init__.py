"""The ploidy of each cell."""
