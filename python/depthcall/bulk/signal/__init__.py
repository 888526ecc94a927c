"""Stage 1: the depth in blocks, where it can be called, and its noise."""
