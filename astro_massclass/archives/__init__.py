"""Gaia, Pan-STARRS, Spitzer and SDSS queries: tiling, retries and the cache."""
