"""Atoms built from windows of the data."""
