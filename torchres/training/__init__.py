"""The training loop, which knows only modules and examples."""
