"""The report's plots, each drawn from a result alone."""
