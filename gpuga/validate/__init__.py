"""What keeps answers honest: folds, held-out figures, permutations and baselines."""
