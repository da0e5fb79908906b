"""The real tables that the bundled ``massive`` learns from, with their origin, labels and weights."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from astropy.table import Table

from ...columns.find import find_columns
from ...columns.stored import to_json
from ...hints import Bools
from ...io.read import read_file
from ...models.schemes import class_from_spectral_type
from ...sky.registry import GALAXIES, galaxy_named, hosts
from ...values import numbers, texts

Labeller = Callable[[Table], list[str | None]]


def _every_row(table: Table) -> Bools:
    return np.ones(len(table), bool)


def _as_it_is(table: Table) -> Table:
    return table


@dataclass(frozen=True)
class TrainingTable:
    """A table of real sources.

    Attributes
    ----------
    kinds
        Gives each row's kind, by its name, or None to leave it out.
    weights
        How many sources a row stands for, by kind; ``"*"`` is the rest. Sources outside the host are weighed only
        against each other.
    most
        At most this many rows are trained on, drawn at random.
    as_measured
        The share of all training copies that is seen in this table's bands.
    is_trusted
        Marks the rows that are trained on. All rows with a kind are scored.
    tidied
        Gives the table with the names and columns that reading it needs.
    survey, system, distance, ebv
        As for `classify`.
    """

    path: str
    origin: str
    kinds: Labeller
    weights: dict[str, float]
    most: int = 2000
    as_measured: float = 0.0
    is_trusted: Callable[[Table], Bools] = _every_row
    tidied: Callable[[Table], Table] = _as_it_is
    survey: str | None = None
    system: str | None = None
    distance: str | None = None
    ebv: str | bool | None = None

    def read(self, data: Path) -> Table:
        """Return the rows that have a kind, which is in the added column ``kind``."""
        table = self.tidied(read_file(data / self.path))
        table["kind"] = [kind or "" for kind in self.kinds(table)]
        if isinstance(self.ebv, str):
            table[self.ebv] = np.maximum(numbers(table[self.ebv], self.ebv), 0)
        table.meta["MC_BANDS"] = to_json(find_columns(table, survey=self.survey, system=self.system))
        return table[table["kind"] != ""]


def _by_spectral_type(column: str) -> Labeller:
    def kinds(table: Table) -> list[str | None]:
        labels = texts(table[column]).tolist()
        classes = map(class_from_spectral_type, labels)
        return [
            _galaxy_or_quasar(label) if name == "GAL" else name for name, label in zip(classes, labels, strict=True)
        ]

    return kinds


def _galaxy_or_quasar(label: str) -> str:
    return "galaxy" if label.upper().startswith("GAL") else "quasar"


def _all_of_kind(kind: str) -> Labeller:
    return lambda table: [kind] * len(table)


def _agrees_with_colours(table: Table) -> Bools:
    """Distrust the labels that contradict the colours: the table's yellow stars go by a photometric temperature."""
    colour = numbers(table["B"], "B") - numbers(table["V"], "V")
    infrared = numbers(table["J"], "J") - numbers(table["K"], "K")
    return ~np.where(texts(table["SpT"]) == "YSG", colour < 0.2, infrared < 0.7)


def _smc(table: Table) -> list[str | None]:
    """Stars from late B to G that are fainter than V = 14.5 have about 5 solar masses there."""
    labels, kinds = texts(table["SpType"]).tolist(), _by_spectral_type("SpType")(table)
    is_faint = numbers(table["Vmag"], "V") > 14.5
    is_low = is_faint & [re.match(r"B[3-9]|[AFG]", label) is not None for label in labels]
    return [("warm low-mass" if low else kind) if kind else None for kind, low in zip(kinds, is_low, strict=True)]


def _by_label(column: str, kinds: dict[str, str]) -> Labeller:
    return lambda table: [kinds.get(label) for label in texts(table[column]).tolist()]


def _with_hosts(table: Table) -> Table:
    """Give each LEGUS field the distance of the registry galaxy that most of its rows lie in."""
    host = hosts(numbers(table["ra"], "ra"), numbers(table["dec"], "dec"))
    table["distmod"] = np.nan
    for field in np.unique(table["field"]):
        rows = table["field"] == field
        if len(known := host[rows & (host >= 0)]):
            table["distmod"][rows] = GALAXIES[np.bincount(known).argmax()].distmod
    return table[np.isfinite(table["distmod"])]


def _with_bands(**bands: str) -> Callable[[Table], Table]:
    """Keep the positions, the sizes and these columns of 3D-HST, under the names of the nearest known bands."""

    def tidied(table: Table) -> Table:
        kept = table["id", "ra", "dec", "flux_radius"]
        for column, band in bands.items():
            kept[f"{band}_mag"], kept[f"{band}_mag_err"] = table[column], table[f"e_{column}"]
        return kept

    return tidied


def _rare_stars(table: Table) -> list[str | None]:
    names = {"LBV": "LBV", "B[e]SG": "BeBR", "B[e]SG?": "BeBR", "YHG": "YSG"}
    pairs = zip(texts(table["SpC"]).tolist(), texts(table["GAL"]).tolist(), strict=True)
    return [names.get(label) if galaxy_named(host) else None for label, host in pairs]


def _m33_supergiants(table: Table) -> list[str | None]:
    """Keep the secure members, but not the yellow ones that are as hot as A stars."""
    kinds = texts(table["sample"])
    kept = (numbers(table["rank"], "rank") == 1) & (numbers(table["logT"], "logT") < np.log10(7300))
    return [str(kind) if is_kept else None for kind, is_kept in zip(kinds, kept, strict=True)]


def _sage(table: Table) -> list[str | None]:
    kinds = _by_spectral_type("SpClass")(table)
    return [kind if kind in ("AGB", "NEB", "RSG", "WR", "BeBR", "galaxy") else None for kind in kinds]


def _within_agb_limit(table: Table) -> Bools:
    """Distrust an AGB star that is as bright as a supergiant of log L = 4.8. Its spectrum shows only its dust."""
    return ~((table["kind"] == "AGB") & (numbers(table["[3.6]"], "[3.6]") < 7.5))


def _m_dwarfs(table: Table) -> list[str | None]:
    """Keep the M dwarfs, and the few L and T dwarfs that are in proportion to them."""
    return ["cool dwarf" if name[0] == "M" or k % 20 == 0 else None for k, name in enumerate(texts(table["sp_type"]))]


def _sdss(table: Table) -> list[str | None]:
    """Keep faint stars and galaxies. SDSS sought out blue stars, which are ten times rarer in the sky."""
    blue, red = (numbers(table[a], a) - numbers(table[b], b) for a, b in ("gr", "ri"))
    kinds = np.where(texts(table["class"]) == "GALAXY", "galaxy", np.where(red > 0.62, "cool dwarf", "warm dwarf"))
    is_surplus = (kinds != "galaxy") & (blue < 0.25) & (np.arange(len(table)) % 20 > 0)
    is_kept = (texts(table["class"]) != "QSO") & ~is_surplus & (np.abs(blue) < 2.5) & (np.abs(red) < 2.5)
    return [str(kind) if kept else None for kind, kept in zip(kinds, is_kept, strict=True)]


_3D_HST = (
    "3D-HST galaxies of Skelton et al. 2014; github.com/jrleja/prospector_alpha, commits 3302b79, 7559e5d and c5606dd"
)
_FROM_SPACE = {
    "f606w": "acs.F606W", "f125w": "wfc3.F125W", "f140w": "wfc3.F140W", "f160w": "wfc3.F160W",
    "irac1": "irac.1", "irac2": "irac.2", "irac3": "irac.3", "irac4": "irac.4",
}  # fmt: skip
_COSMOS = _with_bands(
    u="megacam.u", g="megacam.g", r="megacam.r", i="megacam.i", z="megacam.z", f814w="acs.F814W",
    uvista_y="vista.Y", uvista_j="vista.J", uvista_h="vista.H", uvista_ks="vista.Ks", **_FROM_SPACE,
)  # fmt: skip
_GOODS_SOUTH = _with_bands(
    u="johnson.U", b="johnson.B", v="johnson.V", r="johnson.R", f435w="acs.F435W", f775w="acs.F775W",
    f814wcand="acs.F814W", f850lp="acs.F850LP", tenisk="vista.Ks", **_FROM_SPACE,
)  # fmt: skip

#: The place in `TABLES` of the M31 and M33 stars, many of which are blended.
CROWDED = 0
TABLES = (
    TrainingTable(
        "massive/m31_m33_sources.csv",
        "M31 and M33 sources of Maravelias et al. 2022 (A&A 666, A122), with spectral types from the literature in its "
        "table 1; github.com/gmaravel/pc4mas, commit ec647fa",
        _by_spectral_type("newCC"),
        {"*": 1.3, "YSG": 1.45, "WR": 2.2, "BeBR": 3.2, "LBV": 2.8, "quasar": 10.0, "galaxy": 10.0},
        as_measured=0.33,
    ),
    TrainingTable(
        "massive/lmc_bonanos2009/table3.dat",
        "LMC massive stars of Bonanos et al. 2009 (AJ 138, 1003), table 3",
        _by_spectral_type("Class"),
        {"*": 0.7, "BSG": 0.4, "BeBR": 1.7, "LBV": 1.4},
        as_measured=0.14,
    ),
    TrainingTable(
        "massive/lmc_supergiants.csv",
        "LMC supergiants of Neugent et al. 2012 and Davies et al. 2018; "
        "github.com/astrostatistics-in-crete/2023_summer_school, commit a1d8898",
        _by_spectral_type("SpT"),
        {"*": 0.6},
        is_trusted=_agrees_with_colours,
    ),
    TrainingTable(
        "massive/rare_stars.csv",
        "LBVs, B[e] supergiants and yellow hypergiants from the literature; github.com/mkournio/ML-BSG, commit 24deb5e",
        _rare_stars,
        {"*": 0.9, "YSG": 0.4},
    ),
    TrainingTable(
        "massive/ullyses_hot_stars.csv",
        "Hot stars of ULLYSES; github.com/spacetelescope/ullyses-utils, commit 29747c9",
        _by_spectral_type("spectral_type"),
        {"*": 0.25},
    ),
    TrainingTable(
        "massive/m33_supergiants_ubvri.csv",
        "M33 supergiants of Drout et al. 2012; github.com/msgordon/LBV-catalog, commit 48fa457",
        _m33_supergiants,
        {"*": 0.3},
    ),
    TrainingTable(
        "contaminants/lmc_sagespec.txt",
        "LMC sources classed from Spitzer spectra by Jones et al. 2017; "
        "github.com/bramochsendorf/ml_yso, commit 841e09e",
        _sage,
        {"*": 0.3, "AGB": 0.7, "NEB": 3.0},
        as_measured=0.03,
        is_trusted=_within_agb_limit,
    ),
    TrainingTable(
        "contaminants/milky_way_fgk.csv",
        "Milky Way dwarfs and giants of Green et al. 2020; github.com/gregreen/green2020-stellar-model, commit 48225e8",
        _all_of_kind("warm dwarf"),
        {"*": 1.0},
        ebv="reddening",
    ),
    TrainingTable(
        "contaminants/milky_way_mlt.csv",
        "M, L and T dwarfs of Avdeeva 2024; github.com/iamaleksandra/ML-Brown-Dwarfs, commit 56f32c6",
        _m_dwarfs,
        {"*": 1.0},
        ebv=False,
    ),
    TrainingTable(
        "massive/quasars_stripe82.csv",
        "Stripe 82 quasars; github.com/JDTimlin/QSO_Clustering",
        _all_of_kind("quasar"),
        {"*": 1.0},
        most=900,
        survey="sdss",
    ),
    TrainingTable(
        "contaminants/quasars_ps1.fits",
        "Quasars behind M31 of Nedialkov et al. 2026; github.com/vdivanov/Quasars_behind_M31_2026, commit 43b6395",
        _all_of_kind("quasar"),
        {"*": 1.0},
        most=300,
        ebv="E(B-V)",
    ),
    TrainingTable(
        "sdss/all_kinds_dr17.csv",
        "SDSS DR17 stars and galaxies; github.com/felmateos/stellar-classification-SDSS17, commit 392718b",
        _sdss,
        {"*": 0.6},
        most=2400,
    ),
    TrainingTable(
        "massive/smc_bonanos2010.csv",
        "SMC stars of Bonanos et al. 2010 (AJ 140, 416), table 3, in a model-transcribed selection; "
        "github.com/layoutit/css.earth, commit 819f885",
        _smc,
        {"*": 0.4},
    ),
    TrainingTable(
        "contaminants/legus_clusters.csv",
        "Clusters and associations classed by the LEGUS team (Adamo et al. 2017; Cook et al. 2019); "
        "github.com/piraruc/StarcNet, commit fc5ae3e",
        _by_label("visual_class", {"1": "cluster", "2": "blend", "3": "blend"}),
        {"*": 10.0, "cluster": 0.3},
        as_measured=0.03,
        tidied=_with_hosts,
        survey="wfc3",
        system="vega",
        distance="distmod",
        ebv=False,
    ),
    TrainingTable(
        "contaminants/m31_clusters.fits",
        "M31 clusters of Johnson et al. 2012; github.com/gillenbrown/LEGUS-sizes, commit 10c7287",
        _by_label("Cl", {"c": "cluster", "p": "cluster"}),
        {"*": 0.7},
        is_trusted=lambda table: texts(table["Cl"]) == "c",
        system="vega",
    ),
    TrainingTable(
        "contaminants/lmc_planetary_nebulae.csv",
        "LMC planetary nebulae of Reid 2014; github.com/AngelGSoto/PNe-MC-SPLUS, commit 220427c",
        _all_of_kind("NEB"),
        {"*": 6.0},
        as_measured=0.02,
    ),
    TrainingTable(
        "contaminants/lmc_young_objects.txt",
        "LMC young stellar objects and galaxies of Gruendl & Chu 2009; "
        "github.com/bramochsendorf/ml_yso, commit 841e09e",
        _by_label("classification", {"C": "NEB", "G": "galaxy"}),
        {"*": 1.0, "NEB": 4.5},
        most=600,
    ),
    TrainingTable(
        "contaminants/galaxies_cosmos.csv",
        _3D_HST,
        _all_of_kind("faint galaxy"),
        {"*": 1.0},
        most=1200,
        tidied=_COSMOS,
        system="ab",
    ),
    TrainingTable(
        "contaminants/galaxies_goods_s.csv",
        _3D_HST,
        _all_of_kind("faint galaxy"),
        {"*": 1.0},
        most=600,
        tidied=_GOODS_SOUTH,
        system="ab",
    ),
)
SPECTRA = (
    "Atmospheres of Kurucz 1993, MARCS, FASTWIND (Hawcroft et al. 2025) and CMFGEN (Smith et al. 2002); spectra of "
    "Pickles 1998, Lancon & Mouhcine 2002 and Aringer et al. 2009; DUSTY shells; clusters of Maraston 2005; nebulae of "
    "Inoue 2011 and Groves et al. 2008; galaxies of Ilbert et al. 2009 and Salvato et al. 2009; the Geneva and PARSEC "
    "tracks"
)
