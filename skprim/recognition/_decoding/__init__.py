"""From state scores to words: grammars, their graphs, and the search."""
