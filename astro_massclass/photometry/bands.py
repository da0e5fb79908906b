"""Bands."""

from ..surveys.records import AB_JY, Band

# Optical extinction: Schlafly & Finkbeiner 2011, table 6, R_V = 3.1. IRAC: A/A_K = 0.56 and 0.43
# (Indebetouw et al. 2005) with A_K = 0.112 A_V. IRAC zero points: Reach et al. 2005.
MASSIVE_BANDS = (
    Band("g", "ps1", AB_JY, 3.172, 0.48),
    Band("r", "ps1", AB_JY, 2.271, 0.62),
    Band("i", "ps1", AB_JY, 1.682, 0.75),
    Band("z", "ps1", AB_JY, 1.322, 0.87),
    Band("y", "ps1", AB_JY, 1.087, 0.96),
    Band("irac1", "irac", 280.9, 0.194, 3.6),
    Band("irac2", "irac", 179.7, 0.149, 4.5),
)
PAPER_BANDS = MASSIVE_BANDS[1:]
SDSS_BANDS = (
    Band("u", "sdss", AB_JY, 4.239, 0.35),
    Band("g", "sdss", AB_JY, 3.303, 0.48),
    Band("r", "sdss", AB_JY, 2.285, 0.62),
    Band("i", "sdss", AB_JY, 1.698, 0.76),
    Band("z", "sdss", AB_JY, 1.263, 0.91),
)
