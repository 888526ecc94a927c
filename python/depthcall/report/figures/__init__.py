"""Figures in matplotlib. They never use pyplot, and never change its settings."""
