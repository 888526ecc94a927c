"""The GC and mappability of bins."""
