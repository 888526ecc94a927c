"""A folder laid out as Cell Ranger DNA's, with calls for every node of the tree."""
