"""Scores of synthetic speech."""
