"""What normal samples lead one to expect of each bin: the panel of normals, and its fit to a sample."""
