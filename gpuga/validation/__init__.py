"""What keeps answers honest: outer folds, permutations, baselines and the verdict."""
