"""The memory of a field as large as M31's, from simulated surveys on loopback."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

from astropy.table import vstack

import astro_massclass as mc
from astro_massclass.sky.registry import galaxy_named
from tests.archives import services

from .measure import python, ratio

# Khan 2017 has 859,000 sources in M31. Pan-STARRS and Gaia get more than they have at its latitude.
_SPITZER = 860_000
_ONLY_PS1 = 2_000_000
_GAIA = 600_000
_INFRARED = 250_000
_HOLD = "import sys, astro_massclass as mc; mc.read_table(sys.argv[1]).copy()"


def memory(data: Path) -> None:
    """``massclass galaxy M31``, with all five surveys simulated."""
    m31 = galaxy_named("M31")
    stars, faint = (
        services.simulated_stars(m31.ra, m31.dec, m31.radius, n, seed) for seed, n in enumerate((_SPITZER, _ONLY_PS1))
    )
    tables = {f"{m31.spitzer}/table1": services.spitzer_table(stars)}
    tables |= services.ps1_tables(vstack([stars, faint]))
    tables |= services.gaia_tables(vstack([stars[:: _SPITZER // _INFRARED], faint[:: _ONLY_PS1 // (_GAIA // 2)]]))
    tables |= services.infrared_tables(stars[:: _SPITZER // _INFRARED])
    with TemporaryDirectory() as folder, services.Sky(tables).served() as sky:
        settings = {key: getattr(mc.conf, key) for key in services.PATHS} | {"cache_dir": folder}
        options = [f"--config={key}={value}" for key, value in settings.items()]
        seconds, peak = python("-m", "astro_massclass", "galaxy", "M31", "-q", "-o", f"{folder}/m31.fits", *options)
        _, baseline = python("-c", _HOLD, f"{folder}/m31.fits")
    print(f"{len(stars):,} rows from {len(sky.asked)} queries, in {seconds:.0f} s with the services' own time")
    ratio("Peak memory", peak, baseline, "GB", "reading and copying the result")
