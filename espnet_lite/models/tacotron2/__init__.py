"""Tacotron2, with ESPnet1's weight names and arithmetic."""
