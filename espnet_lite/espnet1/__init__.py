"""A home for ESPnet1's experiments and recipes: importing a model, and the tools that a run.sh calls."""
