"""From a training set to its loci and interactions. `search.py` reads from top to bottom."""
