"""Alleles in single cells: phase from the cells themselves, and each one's copies of both haplotypes.

An imbalance is ``(A − B) / (A + B)``. `study` lets a first `sweep` of them correct the clones, ploidies and
doublets that depth gave. Once the totals are called, `calls` divides them between the haplotypes.
"""
