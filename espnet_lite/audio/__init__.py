"""Reading and writing sound, and its features: STFT, mel, pitch."""
