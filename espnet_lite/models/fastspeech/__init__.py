"""FastSpeech 1 and 2."""
