"""From reads to a signal: usable bins, GC curves, shared bias, noise and candidate breakpoints."""
