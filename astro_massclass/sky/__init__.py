"""Positions: the galaxy registry, cross-matching and the Gaia foreground test."""
