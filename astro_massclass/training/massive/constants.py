"""The numbers of the prior and of the evidence: those of ``constants.ecsv``, and those that are fitted to the data."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from astropy.table import Table

from ...columns.find import find_columns
from ...hints import Arrays
from ...io.read import read_file
from ...models.card import Card
from ...photometry.measure import measure
from ...sky.geometry import separation
from ...sky.registry import GALAXIES, galaxy_named
from ...values import numbers
from .kinds import KINDS, N_HOST
from .sky_counts import sky_counts

# What `sky_counts` calls the kinds outside the host, where it has another name for them.
_COUNTED_AS = {"warm dwarf": "warm star", "cool dwarf": "M dwarf", "faint galaxy": "galaxy"}
# The galaxies of 3D-HST take over from those of SDSS at this AB magnitude in J.
_FAINT_GALAXIES = 20.5
# They do so over this many magnitudes.
_TRANSITION = 0.8
# The latitudes that the stars' counts are fitted over, in degrees. The model of the Galaxy has no dust below them.
_LATITUDES = np.array([8.0, 15, 30, 50, 90])
# Gaia's cones on two dwarf spheroidals, by their centres.
_CONES = {"draco": (260.063, 57.921), "sculptor": (15.040, -33.711)}
# Beyond this many degrees from the centres, they hold Milky Way stars.
_FIELD_BEYOND = 0.42
# The median of the absolute value of Student's t with 2 degrees of freedom.
_MEDIAN_T = np.sqrt(2 / 3)
# The pixels of 3D-HST, in arcsec.
_PIXEL = 0.06


def stated_constants() -> Card:
    """Return the constants that are cited or chosen, as a card holds them."""
    table = Table.read(Path(__file__).with_name("constants.ecsv")).filled("")
    return {
        str(row["name"]): _entry(row["value"], str(row["unit"]), str(row["note"]), str(row["origin"])) for row in table
    }


def _entry(value: float | np.floating, unit: str, note: str, origin: str = "fitted") -> Card:
    return {"value": float(f"{value:.3g}"), "unit": unit, "origin": origin, "note": note}


def fitted_constants(data: Path) -> Card:
    """Return the constants that follow from the registry and the tables in `data`."""
    return _of_hosts() | _of_gaia(data) | _of_sizes(data)


def _of_hosts() -> Card:
    mpc, velocity, metallicity = np.array([(one.mpc, one.velocity, one.metallicity) for one in GALAXIES]).T
    hubble = velocity @ mpc / (mpc @ mpc)
    lmc = galaxy_named("LMC")
    return {
        "hubble_constant": _entry(hubble, "km / (s Mpc)", "The slope of velocity against distance in the registry."),
        "host_speed": _entry(np.std(velocity - hubble * mpc), "km / s", "The registry's scatter about that."),
        "unknown_metallicity": _entry(
            np.median(metallicity), "", "The [M/H] of an unknown host: the registry's median."
        ),
        "labelled_metallicity": _entry(
            lmc.metallicity if lmc else np.nan,
            "",
            "The [M/H] of the LMC, the poorest host with many labelled WR stars.",
        ),
    }


def _of_gaia(data: Path) -> Card:
    fields, scatters = [], []
    for name, centre in _CONES.items():
        table = read_file(data / "gaia" / f"{name}_dr2.vot.gz")
        ra, dec, *values = (numbers(table[key], key) for key in ("ra", "dec", "pmra", "pmdec", "parallax"))
        fields.append(np.column_stack(values)[separation(ra, dec, *centre) > _FIELD_BEYOND])
        scatters.append(np.nanmin(numbers(table["parallax_error"], "error")))
    field = np.concatenate(fields)
    motion, parallax = np.nanmedian(np.abs(field[:, :2])) / _MEDIAN_T, np.nanmedian(field[:, 2])
    return {
        "field_motion": _entry(motion, "mas / yr", "The spread of Milky Way stars' proper motions, in two Gaia cones."),
        "field_parallax": _entry(parallax, "mas", "Their median parallax, which is taken for its spread too."),
        "gaia_floor": _entry(np.mean(scatters), "mas", "The least error of Gaia's astrometry in those cones."),
    }


def _of_sizes(data: Path) -> Card:
    m31 = galaxy_named("M31")
    arcsec = np.nanmedian(numbers(read_file(data / "contaminants/m31_clusters.fits")["Reff"], "Reff"))
    merging = arcsec * (m31.mpc if m31 else np.nan)
    clusters = read_file(data / "contaminants/legus_clusters.csv")
    clusters = clusters[clusters["visual_class"] < 3]
    columns = find_columns(clusters, system="vega")
    bands = [where.band for where in columns.bands.values()]
    missed = np.mean(measure(clusters, bands, columns).evidence["extended"] < 0.5)
    galaxies = read_file(data / "contaminants/galaxies_cosmos.csv")
    radius = np.median(numbers(galaxies["flux_radius"], "radius")[numbers(galaxies["f160w"], "H") < 22]) * _PIXEL
    return {
        "cluster_merging": _entry(merging, "Mpc", "Where M31's median cluster would have a radius of 1 arcsec."),
        "missed_shape": _entry(missed, "", "The share of LEGUS's clusters that are as sharp as stars."),
        "galaxy_size": _entry(radius, "arcsec", "The median half-light radius of 3D-HST's galaxies above H = 22."),
    }


def sky_tables(data: Path) -> Arrays:
    """Return the counts of the kinds outside the host at a latitude of 30 degrees, and their power of 1 / sin b."""
    magnitudes, sines = np.arange(5, 30.1, 0.5), np.sin(np.radians(_LATITUDES))
    counts = sky_counts(data, magnitudes, _LATITUDES, np.array(90.0))
    logs = {kind.name: np.log(10) * counts[_COUNTED_AS.get(kind.name, kind.name)] for kind in KINDS[N_HOST:]}
    fainter = (magnitudes - _FAINT_GALAXIES) / _TRANSITION
    logs["galaxy"] -= np.logaddexp(0, fainter)
    logs["faint galaxy"] -= np.logaddexp(0, -fainter)
    lines = [np.polyfit(-np.log(2 * sines), values, 1) for values in logs.values()]
    slopes, levels = np.swapaxes(lines, 0, 1)
    return {
        "prior.magnitudes": magnitudes,
        "prior.on_sky": levels,
        "prior.towards_plane": slopes,
        "prior.lowest_sine": sines[0],
    }
