"""Parts that models share. Sequences are (B, T, D), and masks (B, T) are true on real positions."""
