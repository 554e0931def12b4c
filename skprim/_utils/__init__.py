"""Helpers that know nothing of the data model."""
