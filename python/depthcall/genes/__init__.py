"""Genes: reading an annotation, and what segments say of each gene."""
