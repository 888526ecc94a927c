"""Ready-made counts of alleles, by site or by bin."""
