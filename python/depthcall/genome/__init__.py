"""What a genome is: its contigs, its bins, and its sex chromosomes."""
