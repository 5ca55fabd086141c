"""The types that every step shares: genotypes, features, an outcome, splits and scores."""
