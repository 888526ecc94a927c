"""Defines the figures of each kind of case. Each module has `measure(folder, options)`."""
