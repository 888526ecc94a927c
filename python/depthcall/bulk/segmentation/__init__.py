"""Stage 4: the segments, their copy numbers and their breakpoints."""
