"""Simulated corpora."""
