"""Where work runs, and where its state is kept."""
