"""The depth of a bulk sample, and the files that hold it."""
