"""The sweeper and the SLURM launcher. Hydra accepts plugins from this namespace only."""
