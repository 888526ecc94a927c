"""How the clones of a run are related, and where they are found."""
