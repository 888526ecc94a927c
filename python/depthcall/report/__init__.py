"""A run as figures, a summary and an offline page."""
