"""Reads in BAM, CRAM, SAM or BED, turned into depth or counts."""
