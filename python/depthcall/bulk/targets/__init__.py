"""Exomes and gene panels: a front end to the model of whole genomes."""
