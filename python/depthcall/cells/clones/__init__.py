"""Clones, their pseudobulks, and the tree of the cells."""
