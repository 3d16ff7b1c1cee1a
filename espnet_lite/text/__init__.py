"""From written text to tokens."""
