"""Choosing a model, and testing its atoms."""
