"""Simulators, scorers and targets: what "accurate" means for depthcall."""
