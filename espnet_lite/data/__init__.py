"""Data directories, archives, manifests and batches."""
