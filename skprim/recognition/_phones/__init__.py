"""Recognition, classification and alignment of phones, from frames at 100 Hz."""
