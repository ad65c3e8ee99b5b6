"""COMBO and CQL, with strategies for unlabelled data."""
