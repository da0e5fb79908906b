"""Bands, their columns, units and missing values; reading and writing tables."""
