"""A case-control cohort, and what is derived from it without a model."""
