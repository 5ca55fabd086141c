"""Typed results and stored models: how they are filled in, and their files."""
