"""The columns that a classification adds, declared in one place."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table

from ..errors import ColumnError
from ..hints import Bools
from ..photometry.stars import Photometry, colour_bands
from .model import Classification, Model
from .schemes import column_word

#: Why a row is not reliable, in the order in which ``mc_flags`` lists them.
FLAGS = {
    "too_few_bands": "Fewer than three bands are measured, so there is no class",
    "foreground": "Gaia shows a Milky Way star",
    "ambiguous_match": "A survey has more than one possible counterpart, so its bands were left empty",
    "outlier": "The colours are unlike any in training: a blend, a bad match or an odd object",
    "too_faint": "Fainter than every training star of its class",
    "too_bright": "Far brighter than every training star: a cluster, a blend or a nearer star",
    "noisy": "Fewer than three bands have errors of 0.3 mag or less",
    "incomplete": "Too many of a paper's inputs had to be guessed",
    "rare_class": "The class had fewer than ten training stars",
    "low_probability": "No class is probable enough",
}

_OURS = re.compile(
    r"mc_(class|prob|n_bands|completeness|reliable|flags|distmod|(is|p|svc_p|rf_p|mlp_p)_\w+)", re.IGNORECASE
)


def is_result_column(name: str) -> bool:
    """Say whether a column is one that classifying again replaces."""
    return bool(_OURS.fullmatch(name))


def result_columns(model: Model, stars: Photometry, verdict: Classification, flags: dict[str, Bools]) -> list[Column]:
    """Make the columns. `flags` are those that come from outside the model."""
    flags = verdict.flags | flags
    unknown = verdict.best < 0

    def masked(name: str, values: np.ndarray, description: str, ucd: str = "stat.probability") -> MaskedColumn:
        fill = "" if values.dtype.kind == "U" else np.nan
        return MaskedColumn(values, name, mask=unknown.copy(), fill_value=fill, copy=False, **_about(description, ucd))

    measured = np.isfinite(stars.mag[:, colour_bands(model.bands)])
    words = _words(flags)
    columns = [
        masked("mc_class", np.array([*model.classes, ""])[verdict.best], "Most probable class", "src.class"),
        masked("mc_prob", verdict.probabilities.max(axis=1), "Probability of mc_class"),
        *(
            masked(f"mc_p_{column_word(name)}", verdict.probabilities[:, k], f"Probability of class {name}")
            for k, name in enumerate(model.classes)
        ),
        Column(stars.n_bands.astype(np.int16), "mc_n_bands", **_about("Number of bands measured", "meta.number")),
        Column(
            (measured[:, 1:] & measured[:, :-1]).mean(axis=1),
            "mc_completeness",
            **_about("Share of the consecutive colours that are measured", "meta.code.qual"),
        ),
        Column(words == "", "mc_reliable", **_about("Fit to go on a target list", "meta.code.qual")),
        Column(words, "mc_flags", copy=False, **_about("Why the class is not reliable", "meta.code.error")),
    ]
    if model.card["uses_distance"]:
        about = _about("Distance modulus that was assumed", "phot.mag.distMod")
        columns.append(
            MaskedColumn(
                stars.distmod, "mc_distmod", mask=np.isnan(stars.distmod), unit=u.mag, fill_value=np.nan, **about
            )
        )
    for member, probabilities in verdict.members.items():
        columns += [
            masked(
                f"mc_{member}_p_{column_word(name)}",
                probabilities[:, k],
                f"Probability of class {name} by the {member.upper()}",
            )
            for k, name in enumerate(model.classes)
        ]
    return columns


def _about(description: str, ucd: str) -> dict[str, Any]:
    return {"description": description, "meta": {"ucd": ucd}}


def _words(flags: dict[str, Bools]) -> np.ndarray:
    names = sorted(flags, key=list(FLAGS).index)
    codes = np.sum([flags[name] * np.uint16(1 << k) for k, name in enumerate(names)], axis=0, dtype=np.uint16)
    is_used = np.bincount(codes, minlength=1) > 0
    phrases = [
        ",".join(n for k, n in enumerate(names) if code >> k & 1) if used else "" for code, used in enumerate(is_used)
    ]
    return np.asarray(np.array(phrases)[codes])


def probability_columns(table: Table) -> dict[str, str]:
    """Return, for each class of a classified table, the column of its probability."""
    if not isinstance(table, Table):
        raise ColumnError("This takes an astropy table. Convert a DataFrame with Table.from_pandas.")
    found = {}
    for name in table.colnames:
        if name.startswith("mc_p_"):
            spelt = re.fullmatch(r"Probability of class (.+)", table[name].info.description or "")
            found[spelt[1] if spelt else name.removeprefix("mc_p_")] = name
    if not found or not {"mc_class", "mc_prob", "mc_reliable", "mc_flags"} <= set(table.colnames):
        raise ColumnError("The table is not classified: it lacks the mc_ columns. Run classify on it first.")
    return found
