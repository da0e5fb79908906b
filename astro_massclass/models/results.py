"""The columns that a classification adds, declared in one place."""

from __future__ import annotations

import itertools

import numpy as np
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table

from ..errors import ColumnError
from ..hints import Bools, Floats
from ..io.limits import BLOCK_ROWS
from ..photometry.stars import Photometry, colour_bands
from ..sky.registry import GALAXIES
from ..sky.sightline import Sightline
from ..threads import in_threads
from ..values import texts
from .card import stored_card
from .model import Classification, Model
from .schemes import BUNDLED_CLASSES, column_word

#: Why a row is not reliable, in the order in which ``mc_flags`` lists them.
FLAGS = {
    "too_few_bands": "Too few bands are measured for a class",
    "no_distance": "Without a distance (--distance), a star of the host can't be told from one of the Milky Way",
    "foreground": "Gaia shows a Milky Way star",
    "not_star": "It may well be a galaxy or a quasar",
    "in_galaxy": "It lies in a nearby galaxy, whose stars this model doesn't know. Use --model massive",
    "ambiguous_match": "A survey has more than one possible counterpart, so its bands were left empty",
    "shared_counterpart": "It shares a counterpart with a neighbour, so some of its light may be the neighbour's",
    "bad_source": "The catalogue marks it as no clean source: a hot pixel, a spike, a saturated core or the like",
    "wrong_system": "The table's few rows are far likelier in another magnitude system. State it with --system",
    "high_extinction": "The coarse dust map shows too much Galactic reddening to correct: give --ebv",
    "outlier": "No class explains the colours: a blend, a bad match or an odd object",
    "too_faint": "Too faint for its class, or for the model to have been checked",
    "too_bright": "Too bright for its class: a cluster, a blend or a nearer star",
    "noisy": "Too few bands are measured well enough",
    "infrared_only": "No band lies below 2.5 micron, so its temperature is unknown",
    "needs_shape": "It could well be a cluster, a blend or a galaxy. A sharpness, a concentration index or an extended "
    "flag from sharp images would settle it",
    "two_bands": "One colour is too little, unless the class is nearly certain",
    "contaminated": "At this place and magnitude more Milky Way stars, galaxies or other sources look like it than "
    "stars of its class. Gaia's astrometry, a radial velocity or more bands could settle it",
    "incomplete": "Too many of a paper's inputs had to be guessed",
    "subdwarf": "SDSS's O and B stars are mostly hot subdwarfs and white dwarfs",
    "rare_class": "The class had fewer than ten training stars",
    "low_probability": "No class is probable enough",
}

#: The columns of `properties`. They rest on a classification, so a later one takes them away.
PROPERTIES = (
    "mc_logL", "mc_logL_err", "mc_teff", "mc_teff_err", "mc_av", "mc_av_err", "mc_radius", "mc_radius_err", "mc_mass",
    "mc_mass_err", "mc_age", "mc_age_err", "mc_mdot", "mc_mdot_err", "mc_ir_excess", "mc_ir_excess_err", "mc_ir_band",
    "mc_dust", "mc_dust_prob", "mc_fit_chi2", "mc_spectral_type",
)  # fmt: skip

_FIXED = (
    "mc_class", "mc_prob", "mc_n_bands", "mc_completeness", "mc_reliable", "mc_flags", "mc_distmod", "mc_ebv",
    "mc_star_prob", "mc_host", "mc_metallicity", "mc_reference",
)  # fmt: skip
_OF_A_CLASS = ("p", "prior", "weight", "is", "svc_p", "rf_p", "mlp_p")


def earlier_results(table: Table) -> list[str]:
    """Return the columns that an earlier classification wrote. A user's own ``mc_p_member`` is none of them."""
    fixed = [name for name in table.colnames if name.lower() in _FIXED]
    if len(fixed) < 2 and "MC_MODEL" not in table.meta:
        return []
    ours = {f"mc_{kind}_{word}".lower() for word in _class_words(table) for kind in _OF_A_CLASS}
    ours |= {name.lower() for name in PROPERTIES}
    return [name for name in table.colnames if name in fixed or name.lower() in ours]


def _class_words(table: Table) -> list[str]:
    """Return the classes of a result, as its column names spell them."""
    if card := stored_card(table):
        return list(map(column_word, card["classes"]))
    # Without a card, they are the bundled classes, and those whose columns follow mc_prob.
    names = table.colnames
    following = names[names.index("mc_prob") + 1 :] if "mc_prob" in names else []
    run = list(itertools.takewhile(lambda name: name.startswith("mc_p_"), following))
    return [name[5:] for name in names if name in run or (name.startswith("mc_p_") and name[5:] in BUNDLED_CLASSES)]


def result_columns(
    model: Model, stars: Photometry, where: Sightline, prediction: Classification, flags: dict[str, Bools]
) -> list[Column]:
    """Make the columns. `flags` are those that come from outside the model."""
    flags = prediction.flags | flags
    unknown = prediction.best < 0

    def masked(name: str, values: np.ndarray, description: str, ucd: str = "stat.probability") -> MaskedColumn:
        fill = "" if values.dtype.kind == "U" else np.nan
        return MaskedColumn(values, name, mask=unknown.copy(), fill_value=fill, copy=False, **_about(description, ucd))

    measured = np.isfinite(stars.mag)[:, colour_bands(stars.bands)]
    words = _words(flags)
    columns = [
        masked("mc_class", np.array([*model.classes, ""])[prediction.best], "Most probable class", "src.class"),
        masked("mc_prob", prediction.probabilities.max(axis=1), "Probability of mc_class"),
        *(
            masked(f"mc_p_{column_word(name)}", prediction.probabilities[:, k], f"Probability of class {name}")
            for k, name in enumerate(model.classes)
        ),
        Column(stars.n_bands.astype(np.int16), "mc_n_bands", **_about("Number of bands measured", "meta.number")),
        Column(
            (measured[:, 1:] & measured[:, :-1]).sum(axis=1, dtype=np.int16) / max(measured.shape[1] - 1, 1),
            "mc_completeness",
            **_about("Share of the consecutive colours that are measured", "meta.code.qual"),
        ),
        Column(
            ~np.any(list(flags.values()), axis=0), "mc_reliable", **_about("mc_class can be trusted", "meta.code.qual")
        ),
        Column(words, "mc_flags", copy=False, **_about("Why the class is not reliable", "meta.code.error")),
    ]
    if model.card["uses_distance"]:
        columns += assumed_columns(where)
    columns += [
        masked(f"mc_prior_{column_word(name)}", prediction.prior[:, k], f"Prior of class {name}, before the colours")
        for k, name in enumerate(model.classes)
    ]
    if prediction.magnitude is not None:
        about = "J, less any circumstellar dust, as all bands imply it: the prior is for this"
        columns.append(masked("mc_reference", prediction.magnitude, about, "stat.param"))
    if prediction.weights is not None:
        columns += [
            masked(
                f"mc_weight_{column_word(name)}",
                prediction.weights[:, k],
                f"Factor that the user's priors put on class {name}",
                "stat.weight",
            )
            for k, name in enumerate(model.classes)
        ]
    for member, probabilities in prediction.members.items():
        columns += [
            masked(
                f"mc_{member}_p_{column_word(name)}",
                probabilities[:, k],
                f"Probability of class {name} by the {member.upper()}",
            )
            for k, name in enumerate(model.classes)
        ]
    return columns


def assumed_columns(where: Sightline) -> list[Column]:
    """Make the columns that say where each row was taken to lie."""

    def number(name: str, values: Floats, unit: u.UnitBase | None, description: str, ucd: str) -> MaskedColumn:
        return MaskedColumn(
            values, name, mask=np.isnan(values), unit=unit, fill_value=np.nan, **_about(description, ucd)
        )

    # The column is as wide as the longest name in the table, and not in the registry.
    is_used = np.bincount(where.host + 1, minlength=len(GALAXIES) + 1) > 0
    names = np.array(
        [name if used else "" for name, used in zip(["", *(g.name for g in GALAXIES)], is_used, strict=True)]
    )
    about = _about("Galaxy that the row was taken to lie in", "meta.id.parent")
    reddening = "Galactic E(B-V) that was assumed, on the scale of Schlegel et al. 1998"
    return [
        MaskedColumn(names.take(where.host + 1), "mc_host", mask=where.host < 0, fill_value="", copy=False, **about),
        number("mc_distmod", where.distmod, u.mag, "Distance modulus that was assumed", "phot.mag.distMod"),
        number("mc_ebv", where.ebv, u.mag, reddening, "phot.color.excess"),
        number("mc_metallicity", where.metallicity, None, "[M/H] of the host that was assumed, in dex", "phys.abund.Z"),
    ]


def _about(description: str, ucd: str) -> dict[str, object]:
    return {"description": description, "meta": {"ucd": ucd}}


def _words(flags: dict[str, Bools]) -> np.ndarray:
    names = [name for name in FLAGS if name in flags and flags[name].any()]
    codes = np.zeros(len(flags["too_few_bands"]), np.intp)
    for k, name in enumerate(names):
        codes[flags[name]] += 1 << k
    used = np.flatnonzero(np.bincount(codes, minlength=1))
    phrases = np.array([",".join(name for k, name in enumerate(names) if code >> k & 1) for code in used] or [""])
    places = np.zeros(used.max(initial=0) + 1, np.intp)
    places[used] = np.arange(len(used))
    words, which = np.empty(len(codes), phrases.dtype), places[codes]

    def write(rows: slice) -> None:
        phrases.take(which[rows], out=words[rows], mode="clip")

    # This is the largest column by far.
    in_threads(write, [slice(start, start + BLOCK_ROWS) for start in range(0, len(codes), BLOCK_ROWS)])
    return words


def require_table(table: object) -> None:
    """Refuse what is no astropy table, where the whole of one is needed."""
    if not isinstance(table, Table):
        raise ColumnError(
            f"This takes an astropy table, not {type(table).__name__}. Convert a DataFrame with Table.from_pandas, "
            "and open a file with read_table."
        )


def probability_columns(table: Table) -> dict[str, str]:
    """Return, for each class of a classified table, the column of its probability."""
    require_table(table)
    words = [word for word in _class_words(table) if f"mc_p_{word}" in table.colnames]
    if card := stored_card(table):
        classes = card["classes"]
    else:  # a user's own class may have characters that a column's name can't
        is_own = "mc_class" in table.colnames and not set(words) <= set(BUNDLED_CLASSES)
        classes = np.unique(texts(table["mc_class"])).tolist() if is_own else []
    spelt = {column_word(name): name for name in classes}
    found = {spelt.get(word, word): f"mc_p_{word}" for word in words}
    if not found or not {"mc_class", "mc_prob", "mc_reliable", "mc_flags"} <= set(table.colnames):
        raise ColumnError("The table is not classified: it lacks the mc_ columns. Run classify on it first.")
    return found
