"""A stored factorisation: its frames, their scaling, and the file."""
