"""One trainer, for acoustic models and the vocoder."""
