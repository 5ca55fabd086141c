"""From genotypes to a study: quality control, imputation, kinship, ancestry and covariates."""
