"""How many frames each token lasts."""
