"""A run's identity, folder, checkpoints and workers."""
