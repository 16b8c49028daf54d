"""A run's life: its config, its folder, resuming, and its results."""
