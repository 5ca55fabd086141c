"""Readers. Each turns files of one format into `Genotypes`, or a table into columns."""
