"""The results of a call, in memory and as a folder."""
