"""The single-cell caller."""
