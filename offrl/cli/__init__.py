"""The commands. Hydra stops here."""
