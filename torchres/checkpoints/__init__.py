"""Models on disk: the format, its migrations, and what a checkpoint may name."""
