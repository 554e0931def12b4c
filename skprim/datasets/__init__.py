"""Corpora: your own folders, the papers' recordings, and simulated data."""

from skprim.datasets._corpus import Corpus
from skprim.datasets._front_end import FrontEnd
from skprim.datasets._load import load_corpus
from skprim.datasets._mocha import fetch_mocha
from skprim.datasets._simulated.articulatory import make_articulatory_corpus
from skprim.datasets._simulated.planted import make_planted_sequences
from skprim.datasets._simulated.words import make_word_corpus, simulated_grammar
from skprim.datasets._words import WordCorpus, load_noise, load_word_corpus

__all__ = [
    "Corpus",
    "FrontEnd",
    "WordCorpus",
    "fetch_mocha",
    "load_corpus",
    "load_noise",
    "load_word_corpus",
    "make_articulatory_corpus",
    "make_planted_sequences",
    "make_word_corpus",
    "simulated_grammar",
]
