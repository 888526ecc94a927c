"""What there is to show of a run, ready to draw and the same for the page and the figures."""
