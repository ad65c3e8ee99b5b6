"""UWAC and BEAR."""
