"""The statistical core: outcomes, the solver, the null model, and every test."""
