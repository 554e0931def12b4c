"""Readers and writers of labels."""
