"""One training run: its settings, loop, directory and tracking."""
