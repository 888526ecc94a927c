"""Users' tables: their layout, their columns, and the small lists that options take."""
