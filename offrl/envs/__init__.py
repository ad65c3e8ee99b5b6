"""Simulators, and the facts about each known task."""
