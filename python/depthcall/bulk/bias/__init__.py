"""Stage 2: what GC, mappability and normals lead one to expect of each block."""
