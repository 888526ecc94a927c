"""A simulated tumour with known copy number, for the demo and the benchmarks."""
