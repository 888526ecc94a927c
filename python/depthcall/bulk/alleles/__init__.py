"""Allele counts of a bulk sample: which sites count, what they say, and whose they are."""
