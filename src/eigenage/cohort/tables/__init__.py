"""Users' tables: their cells, their columns, and what the values mean."""
