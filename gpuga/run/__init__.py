"""A run's identity, folder, checkpoints and workers, and the opening of finished runs."""
