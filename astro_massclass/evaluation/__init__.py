"""Folds, scores and experiments."""
