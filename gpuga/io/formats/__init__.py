"""A reader for each format of genotypes, and what the readers share."""
