"""Readers of trajectories and audio."""
