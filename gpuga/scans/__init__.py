"""Tests of single variants and of pairs."""
