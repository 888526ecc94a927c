"""Stage 3: sex, purity and ploidy."""
