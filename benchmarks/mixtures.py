"""Fields whose truth is known: mixtures of real stars and real contaminants that a fold's model never saw."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from astropy.table import Table, vstack

from astro_massclass.models.schemes import HOST_CLASSES, MASSIVE_STARS
from astro_massclass.photometry.extract import read_band
from astro_massclass.sky.environment import host_radius
from astro_massclass.sky.geometry import moved
from astro_massclass.sky.positions import require_positions
from astro_massclass.sky.registry import galaxy_named, hosts
from astro_massclass.values import texts

from .folds import Fold

GRIZY, IRAC, JHK = "ps1.g ps1.r ps1.i ps1.z ps1.y", "irac.1 irac.2", "2mass.J 2mass.H 2mass.Ks"
UBVI = "johnson.U johnson.B johnson.V johnson.I"
HST = "wfc3.F336W wfc3.F438W wfc3.F555W wfc3.F814W acs.F814W"
DWARFS = ("contaminants/milky_way_fgk.csv", "contaminants/milky_way_mlt.csv")
SPIRALS = ("massive/m31_m33_sources.csv", *DWARFS, "massive/quasars_stripe82.csv")
LMC_STARS = ("massive/lmc_bonanos2009/table3.dat", "massive/lmc_supergiants.csv")
CLUSTERS = "contaminants/legus_clusters.csv"
# Contaminants are passed off as measured in the members' bands, so that the survey doesn't give them away.
PASSED_OFF = {"wise.W1": "irac.1", "wise.W2": "irac.2"}
PASSED_OFF |= {f"{survey}.{name}": f"ps1.{name}" for survey in ("sdss", "megacam") for name in "griz"}

#: Takes a table of sources, and marks those that a catalogue keeps.
Cut = Callable[[Table], np.ndarray]


@dataclass(frozen=True)
class Setting:
    """One kind of mixture.

    Attributes
    ----------
    is_dimmed
        Each contaminant is made as bright as some member.
    blended
        Up to this share of the members gets the light of a fainter one.
    """

    host: str
    tables: tuple[str, ...]
    bands: str
    has_positions: bool = False
    is_dimmed: bool = False
    cut: Cut | None = None
    blended: float = 0.0

    @property
    def columns(self) -> list[str]:
        """The columns of magnitudes."""
        return [f"{name}_mag" for name in self.bands.split()]


def between(low: float, high: float, first: str, second: str | None = None) -> Cut:
    """Return a cut in a magnitude, or in a colour."""

    def cut(table: Table) -> np.ndarray:
        values = table[f"{first}_mag"] - (table[f"{second}_mag"] if second else 0)
        return np.asarray((low < values) & (values < high))

    return cut


M31 = Setting("M31", SPIRALS, f"{GRIZY} {IRAC}")
LMC = Setting("LMC", (*LMC_STARS, "contaminants/lmc_sagespec.txt", *DWARFS), f"{JHK} {IRAC}")
FAR_OPTICAL = Setting("NGC 2403", (*LMC_STARS, CLUSTERS, "contaminants/galaxies_goods_s.csv"), f"{UBVI} {HST}")
FAR_INFRARED = Setting("M101", (*SPIRALS, CLUSTERS, "contaminants/galaxies_cosmos.csv"), f"{M31.bands} {HST}")
_SDSS = ("massive/m31_m33_sources.csv", "sdss/all_kinds_dr17.csv", "contaminants/quasars_ps1.fits")
_NEBULAE = ("contaminants/lmc_planetary_nebulae.csv", "contaminants/lmc_young_objects.txt")

#: The method and its widths were chosen on these.
CHOSEN_ON = {
    "M31, grizy + IRAC": M31,
    "M31, contaminants as bright as members": replace(M31, is_dimmed=True),
    "M31, grizy alone": replace(M31, bands=GRIZY),
    "LMC, JHK + IRAC, without Gaia": LMC,
    "M31, cut to r - i > 0.3": replace(M31, cut=between(0.3, 9, "ps1.r", "ps1.i")),
    "3 Mpc, UBVI, clusters and galaxies": FAR_OPTICAL,
    "7 Mpc, grizy + IRAC, clusters and galaxies": FAR_INFRARED,
    "M31, with blends": replace(M31, blended=0.4),
    "M33, with positions": replace(M31, host="M33", has_positions=True),
    "M33, cut to g - r < 0.8": replace(M31, host="M33", cut=between(-9, 0.8, "ps1.g", "ps1.r")),
    "M33, cut to i < 18.5": replace(M31, host="M33", cut=between(0, 18.5, "ps1.i")),
    "LMC, cut to J - Ks > 0.7": replace(LMC, cut=between(0.7, 9, "2mass.J", "2mass.Ks")),
    "LMC, UBVI + JHK, with blends": replace(LMC, bands=f"{UBVI} {JHK}", blended=0.4),
    "SMC, UBVI + JHK + IRAC": Setting("SMC", ("massive/smc_bonanos2010.csv", *DWARFS), f"{UBVI} {LMC.bands}"),
    "3 Mpc, grizy + IRAC, clusters and galaxies": replace(FAR_INFRARED, host="NGC 2403"),
    "7 Mpc, UBVI, clusters and galaxies": replace(FAR_OPTICAL, host="M101"),
    "M33, griz, SDSS stars and galaxies": Setting("M33", _SDSS, "ps1.g ps1.r ps1.i ps1.z"),
    "M33, grizy, with blends": replace(M31, host="M33", bands=GRIZY, blended=0.4),
    "M31, gri + IRAC, cut to r < 19.5": replace(M31, bands=f"ps1.g ps1.r ps1.i {IRAC}", cut=between(0, 19.5, "ps1.r")),
    "M31, cut to g - i > 1": replace(M31, cut=between(1, 9, "ps1.g", "ps1.i")),
    "LMC, JHK alone": replace(LMC, bands=JHK),
    "LMC, UBVI + JHK + IRAC, nebulae": Setting("LMC", (*LMC.tables, *_NEBULAE), f"{UBVI} {LMC.bands}"),
    "3 Mpc, UBVI, clusters, galaxies and blends": replace(FAR_OPTICAL, blended=0.4),
    "7 Mpc, grizy, clusters, galaxies and positions": replace(FAR_INFRARED, bands=f"{GRIZY} {HST}", has_positions=True),
}
#: These had no say in them. They have other bands, cuts or contaminants, but their massive stars are the same.
HELD_BACK = {
    "M33, riz + IRAC, SDSS stars and galaxies": Setting("M33", (*_SDSS, *DWARFS), f"ps1.r ps1.i ps1.z {IRAC}"),
    "M33, contaminants as bright as members, with blends": replace(M31, host="M33", is_dimmed=True, blended=0.4),
    "M31, grizy, cut to i < 19": replace(M31, bands=GRIZY, cut=between(0, 19, "ps1.i")),
    "M33, cut to z - [3.6] > 2.5": replace(M31, host="M33", cut=between(2.5, 19, "ps1.z", "irac.1")),
    "LMC, VI + JHK + IRAC": replace(LMC, bands=f"johnson.V johnson.I {LMC.bands}"),
    "LMC, JHK + IRAC, cut to Ks < 13": replace(LMC, cut=between(0, 13, "2mass.Ks")),
    "3 Mpc, grizy + IRAC, clusters, galaxies and blends": replace(FAR_INFRARED, host="NGC 2403", blended=0.4),
    "7 Mpc, UBVI, clusters, galaxies and blends": replace(FAR_OPTICAL, host="M101", blended=0.4),
}


def pool(fold: Fold, setting: Setting) -> Table:
    """Return the fold's sources with three bands or more. Those of other galaxies are moved to the host."""
    host, parts = galaxy_named(setting.host), []
    for path in setting.tables:
        table = fold.tables[path]
        in_host = np.isin(table["truth"], HOST_CLASSES)
        part = Table({"truth": table["truth"], "kind": table["kind"], "radius": np.full(len(table), np.nan)})
        homes = [galaxy_named(name) or host for name in table["host"]]
        farther = in_host * (host.distmod - np.array([home.distmod for home in homes]))
        # The clusters come corrected for the Milky Way's dust.
        redder = in_host * (host.ebv - np.array([home.ebv * (path != CLUSTERS) for home in homes]))
        if setting.has_positions and in_host.any():
            positions = require_positions(table)
            part["radius"] = host_radius(*positions, hosts(*positions))
        found = {PASSED_OFF.get(name, name): where for name, where in table.massclass.bands.items()}
        for name, column in zip(setting.bands.split(), setting.columns, strict=True):
            part[column] = part[f"{column}_err"] = np.nan
            if where := found.get(name):
                mag, part[f"{column}_err"] = read_band(table, where)
                part[column] = mag + farther + redder * where.band.extinction
        is_placed = ~in_host | (table["host"] != "")
        parts.append(part[is_placed & (sum(np.isfinite(part[column]) for column in setting.columns) >= 3)])
    return vstack(parts)


def mixture(sources: Table, setting: Setting, rng: np.random.Generator) -> Table:
    """Draw a field: a random share of each class's members, and 0 to 10 contaminants for each, of kinds at random."""
    kinds, is_member = texts(sources["kind"]), np.isin(sources["truth"], MASSIVE_STARS)
    chance = np.zeros(len(sources))
    for name in MASSIVE_STARS:
        chance[sources["truth"] == name] = rng.uniform(0.2, 1)
    members = np.flatnonzero(rng.random(len(sources)) < chance)
    others = np.unique(kinds[~is_member])
    wanted = rng.uniform(0, 10) * len(members) * rng.dirichlet(np.ones(len(others)))
    drawn = [rng.permutation(np.flatnonzero(kinds == kind))[: int(n)] for kind, n in zip(others, wanted, strict=True)]
    table = sources[np.concatenate([members, *drawn])]
    is_contaminant = np.arange(len(table)) >= len(members)
    brightness = np.nanmedian([table[name] for name in setting.columns], axis=0)

    if setting.is_dimmed:
        shift = np.where(is_contaminant, rng.choice(brightness[~is_contaminant], len(table)) - brightness, 0)
        for name in setting.columns:
            table[name] += shift
    if setting.blended:  # the neighbour is up to 2 mag fainter, and the row counts as the brighter star
        rows = np.flatnonzero(rng.random(len(members)) < rng.uniform(0, setting.blended))
        neighbour = rng.integers(len(members), size=len(rows))
        shift = brightness[rows] + rng.uniform(0, 2, len(rows)) - brightness[neighbour]
        for name in setting.columns:
            mag = np.array(table[name])
            light = np.nan_to_num(10 ** (-0.4 * (mag[neighbour] + shift - mag[rows])))
            table[name][rows] -= 2.5 * np.log10(1 + light)
    if setting.has_positions:  # members keep their radius, and contaminants are spread evenly out to 2 R25
        host = galaxy_named(setting.host)
        radius = np.where(is_contaminant, 2 * np.sqrt(rng.random(len(table))), table["radius"]) * host.d25 / 120
        turn = rng.uniform(0, 2 * np.pi, len(table))
        offset = radius * (np.cos(turn) + 1j * host.axis_ratio * np.sin(turn)) * np.exp(1j * np.radians(host.pa))
        table["ra"], table["dec"] = moved(host.ra, host.dec, offset.imag, offset.real)
    table.remove_column("radius")
    return table[setting.cut(table)] if setting.cut else table
