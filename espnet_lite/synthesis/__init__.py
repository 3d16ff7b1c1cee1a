"""Decoding, waveforms and packed voices."""
