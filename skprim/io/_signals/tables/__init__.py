"""Delimited tables: their layout, what some programs add to it, and their channels."""
