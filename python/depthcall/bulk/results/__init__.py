"""Stage 5: the run's tables and summary."""
