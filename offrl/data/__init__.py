"""Logged data, from its source to the rows that feed a learner."""
