"""Readers. Each format yields a `Source`, and `loading` turns sources into a cohort."""
