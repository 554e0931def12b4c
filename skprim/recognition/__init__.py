"""From activations to labels, alignments and words."""
