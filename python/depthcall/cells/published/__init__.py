"""Cell Ranger DNA's method, as its manual gives it."""
