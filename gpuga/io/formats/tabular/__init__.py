"""Genotypes in tables, whose layout has to be found out."""
