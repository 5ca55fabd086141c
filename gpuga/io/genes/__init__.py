"""Genes and regions, and the files that list them."""
