"""Integer copy numbers with their confidences, and their place on the genome."""
