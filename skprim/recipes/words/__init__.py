"""Recognisers of words in noise. Each takes mel spectrograms and transcripts."""

from skprim.recipes.words._recognizers import (
    baseline_recognizer,
    best_recognizer,
    paper_labeler,
    paper_recognizer,
)

__all__ = ["baseline_recognizer", "best_recognizer", "paper_labeler", "paper_recognizer"]
