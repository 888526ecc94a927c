"""The bulk caller."""
