"""The formats that a user may name. This module imports nothing, so that ``--help`` stays quick."""

COUNTS_FORMATS = ("alignments", "bed", "table", "wig")
DEPTH_FORMATS = ("alignments", "samtools-depth", "genomecov-dz", "bedgraph", "binned", "counts")

ALLELES_SUFFIX = ".alleles.parquet"
"""Follows the name of an output, to give that of the allele counts beside it."""
