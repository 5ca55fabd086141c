"""Results and models: their fields, their files, their summary and their report."""
