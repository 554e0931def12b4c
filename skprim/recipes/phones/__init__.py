"""Pipelines that classify labelled intervals, such as phones, from trajectories."""

from skprim.recipes.phones._pipelines import (
    baseline_pipeline,
    best_pipeline,
    joint_pipeline,
    paper_pipeline,
)

__all__ = ["baseline_pipeline", "best_pipeline", "joint_pipeline", "paper_pipeline"]
