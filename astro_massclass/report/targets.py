"""The list of a field's candidates that are worth a slit."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from astropy import log
from astropy import units as u
from astropy.table import Column, MaskedColumn, Table

from ..errors import MassclassError, listed
from ..hints import Columns, Floats, Ints
from ..models.load import ModelLike
from ..observing.candidate_fits import CandidateFits
from ..observing.candidates import Candidates
from ..observing.known import RADIUS, KnownMatcher, KnownObjects
from ..observing.labels import FILLER
from ..observing.magnitudes import band_called, limit_in
from ..observing.masks import PLAN_COLUMNS, is_plan
from ..observing.ranking import UNCERTAIN, Quota, Ranking
from ..pipeline.classified import Classified
from ..pipeline.whole_frames import Rows, as_table, like
from ..population.field import Body, Classes, Field
from ..surveys.records import SYSTEM_NAMES
from ..values import numbers, texts
from .summary import Tally
from .target_notes import target_notes

#: Classes, or a quota for each: ``{"RSG": 20, "BSG": 10}`` or ``"RSG=20,BSG=10"``.
Quotas: TypeAlias = "Classes | Mapping[str, int | None]"

# Chance gives a reduced chi-square above this to one star in 30, with three degrees of freedom.
_POOR_FIT = 3.0


def targets(
    table: Rows,
    classes: Quotas = None,
    max_mag: float | u.Quantity | None = None,
    band: str | None = None,
    *,
    n: int | None = None,
    dusty: bool = False,
    fillers: Quotas | int = None,
    known: KnownObjects = None,
    new_only: bool = False,
    known_radius: u.Quantity | str = RADIUS,
    min_probability: float | None = None,
    region: Body = None,
    model: ModelLike | None = None,
    columns: Columns = None,
) -> Rows:
    """Return the candidates that are most worth a slit, the best first.

    They are ranked by their probability in this field, and above 0.85 by luminosity. That probability has the class
    shares fitted to the table, as for `census`, so give the whole table; the `priors` of `classify` don't change it.
    Rows that share a counterpart are listed once, and rows with a flag such as ``outlier`` never.

    Parameters
    ----------
    table : astropy.table.Table or pandas.DataFrame
        A result of `classify`.
    classes : str, list of str or dict, optional
        One class or several, whose probabilities are added; or a quota for each, as in ``{"RSG": 20, "BSG": 10}``.
        By default, each row's own class, but for the contaminants.
    max_mag : float or astropy.units.Quantity, optional
        Keep only rows that are no fainter in `band` than this magnitude or flux density, measured or predicted.
    band : str, optional
        The band of the observation; by default, r. It need not be in the table.
    n : int, optional
        List the best `n`, however uncertain. By default, the reliable rows are listed, or with `dusty` those more
        likely than not. For dusty stars, ``WR``, ``LBV`` and ``BeBR``, that is at least the best 20.
    dusty : bool, optional
        Seek massive stars with dust of their own, also among the sources that are seen only in the infrared.
    fillers : int, str or dict, optional
        Further targets of the lowest priority, dusty or not: so many of any class, or classes as in `classes`.
    known : astropy.table.Table, pandas.DataFrame, str or os.PathLike, optional
        Known objects: any table with positions, or its file; or ``"simbad"``, which sends the candidates' positions
        to SIMBAD. A spectral type in `table` itself always counts.
    new_only : bool, optional
        Leave the known objects out, and list the next best in their place.
    known_radius : astropy.units.Quantity or str, optional
        The angle within which a known object is a match.
    min_probability : float, optional
        List the rows that are at least this probable in the field, reliable or not.
    region : Ellipse, regions.EllipseSkyRegion or False, optional
        As for `census`.
    model : str, os.PathLike or Model, optional
        As given to `classify`. It is needed only if the table's format lost it.
    columns : dict, optional
        Likewise.

    Returns
    -------
    astropy.table.Table or pandas.DataFrame
        The rows with all their columns, and those of `properties` if there is a distance. In front are
        ``target_rank``, ``target_priority`` (1 and 2 for the better and the worse half, 3 for fillers),
        ``target_class``, ``target_prob``, ``target_expected`` (the true members down to that row), ``target_ra``,
        ``target_dec``, ``target_mag`` with ``target_mag_err``, ``target_mag_predicted`` and ``target_band``,
        ``target_known``, ``target_note`` and ``target_row`` (its row in `table`, from 0). ``meta["MC_EXPEC"]`` is the
        number of true members expected in the list.

    Examples
    --------
    >>> best = targets(classify(stars, distance="M33"), {"RSG": 30, "BSG": 10}, max_mag=21)  # doctest: +SKIP
    >>> best = targets(result, dusty=True, n=60, fillers=100, known="simbad", new_only=True)  # doctest: +SKIP
    """
    if min_probability is not None and not 0 <= min_probability <= 1:
        raise MassclassError(f"The least probability must lie between 0 and 1, not at {min_probability}.")
    result = Classified(as_table(table, "targets"), model, columns)
    main, spare = _quotas(result, classes, _count(n), bool(dusty)), []
    if isinstance(fillers, int | np.integer):
        spare = [Quota(None, _count(fillers))]
    elif fillers is not None:
        spare = _quotas(result, fillers, None, False)
    fits = CandidateFits(result, band_called(band or "r", result))
    limit = None if max_mag is None else limit_in(fits.band, max_mag)
    if limit is not None:
        fits.require_magnitudes()
    if dusty:
        fits.require_dust()

    field = Field(result, region)
    if dusty and not field.has_massive_stars:
        raise MassclassError("Dusty targets are massive stars, and the table's model has no class of those.")
    if field.flagged(["no_distance"]).any() and np.isnan(result.distmod).all():
        log.warning("No massive star is listed without a distance. Give --distance, or distance= to classify.")
    matcher = KnownMatcher(result.table, field.positions, field.star, known, known_radius)
    ranking = Ranking(field, fits, limit, min_probability, matcher if new_only else None)
    return like(table, _as_list(field, fits, matcher, *_filled(ranking, main, spare, n)))


def targets_of(field: Field, classes: Quotas) -> Table:
    """Return `targets` for a field that is fitted already."""
    result = field.result
    fits = CandidateFits(result, band_called("r", result))
    chosen, priority = _filled(Ranking(field, fits), _quotas(result, classes, None, False), [], None)
    return _as_list(field, fits, KnownMatcher(result.table, field.positions, field.star), chosen, priority)


def _filled(ranking: Ranking, main: list[Quota], fillers: list[Quota], n: int | None) -> tuple[Candidates, Ints]:
    """Return at most `n` targets, the better half of each quota first, and then the fillers; and their priorities."""
    parts = [ranking.take(quota) for quota in main]
    priority = np.concatenate([np.where(np.arange(len(part)) < len(part) / 2, 1, 2) for part in parts])
    order = np.argsort(priority, kind="stable")[:n]
    chosen = sum((ranking.take(quota) for quota in fillers), sum(parts[1:], parts[0])[order])
    return chosen, np.concatenate([priority[order], np.full(len(chosen) - len(order), FILLER)])


def what_to_expect(chosen: Table) -> str:
    """Say what a list is worth."""
    is_filler, probability = chosen["target_priority"] == FILLER, chosen["target_prob"]
    words = f"Expect {probability[~is_filler].sum():.1f} true members"
    if is_filler.any():
        words += f" among the first {(~is_filler).sum():,}, and {probability[is_filler].sum():.1f} among the fillers"
    if known := (texts(chosen["target_known"]) != "").sum():
        words += f". Known already: {known:,}"
    if predicted := chosen["target_mag_predicted"].sum():
        words += f". Predicted magnitudes in {chosen['target_band'][0]}: {predicted:,}"
        if rough := (chosen["target_mag_predicted"] & (numbers(chosen["target_mag_err"], "target_mag_err") > 1)).sum():
            words += f", of which {rough:,} are uncertain by more than a magnitude"
    return f"{words}."


def why_no_targets(table: Table) -> str:
    """Say which flags keep rows of a classified table off every list."""
    flags = Tally().add(table).flags()
    barred = [f"{flag} ({rows:,})" for flag, rows in flags["flag", "rows"].iterrows() if flag not in UNCERTAIN]
    return "No row qualifies." + (f" Rows with these flags are never listed: {listed(barred)}." if barred else "")


def _count(n: object) -> int | None:
    if n is None:
        return None
    if isinstance(n, bool) or not isinstance(n, int | np.integer) or n < 0:
        raise MassclassError(f"A number of targets must be a whole number, and not negative. It can't be {n!r}.")
    return int(n)


def _quotas(result: Classified, classes: Quotas, n: int | None, dusty: bool) -> list[Quota]:
    """Return one quota of `n` for the classes together, or each class's own."""
    if classes is None:
        return [Quota(None, n, dusty)]
    if not isinstance(classes, Mapping):
        names = classes if isinstance(classes, str) else [*classes]
        text = names if isinstance(names, str) else ",".join(map(str, names))
        if "=" not in text:
            return [Quota(result.chosen(names), n, dusty)]
        if not re.fullmatch(r"([^=,]+=\s*\d+\s*(,|$))+", text):
            raise MassclassError(f"Give each class its quota, as in RSG=20,BSG=10, not '{text}'.")
        classes = {name.strip(): int(count) for name, count in re.findall(r"([^=,]+)=\s*(\d+)", text)}
    if not classes:
        raise MassclassError("The quotas name no class.")
    return [Quota(result.chosen(name), _count(count), dusty) for name, count in classes.items()]


def _as_list(field: Field, fits: CandidateFits, matcher: KnownMatcher, chosen: Candidates, priority: Ints) -> Table:
    rows, probability = chosen.rows, chosen.probability
    out = field.result.table[rows]
    out.meta = {key: value for key, value in out.meta.items() if key not in ("masks", "MC_FIELD")}
    out.remove_columns(PLAN_COLUMNS if is_plan(out) else ())
    is_poor_fit = np.zeros(len(rows), bool)
    if fits.can_fit:
        out.update(fits.properties(chosen))
        is_poor_fit = numbers(out["mc_fit_chi2"], "mc_fit_chi2") > _POOR_FIT
    mag, err, is_predicted = fits.magnitudes(chosen)
    band = fits.band
    system = SYSTEM_NAMES[band.system] if band.system else "as given"

    def column(name: str, values: np.ndarray, description: str, ucd: str) -> Column:
        return Column(values, f"target_{name}", description=description, meta={"ucd": ucd})

    def number(name: str, values: Floats, description: str, ucd: str, unit: u.UnitBase) -> MaskedColumn:
        return MaskedColumn(column(name, values, description, ucd), mask=np.isnan(values), fill_value=np.nan, unit=unit)

    added = [
        column("rank", np.arange(1, len(rows) + 1), "Place in the list", "meta.number"),
        column("priority", priority, "1 is the highest, and 3 a filler", "meta.code"),
        column("class", chosen.classes, "Most probable of the classes asked for", "src.class"),
        column("prob", probability, "Probability of what was asked for, in this field", "stat.probability"),
        column("expected", np.cumsum(probability), "True members expected down to this row", "meta.number"),
    ]
    if field.positions:
        added.append(number("ra", field.positions[0][rows], "Right ascension, ICRS", "pos.eq.ra", u.deg))
        added.append(number("dec", field.positions[1][rows], "Declination, ICRS", "pos.eq.dec", u.deg))
    added += [
        number("mag", mag, f"Magnitude in target_band ({system}), measured or predicted", "phot.mag", u.mag),
        number("mag_err", err, "Error of target_mag", "stat.error;phot.mag", u.mag),
        column("mag_predicted", is_predicted, "target_mag is from the fit, and was not measured", "meta.code"),
        column("band", np.full(len(rows), band.name), "Band of the observation", "instr.bandpass"),
        column("known", matcher.of(rows), "Name, type and separation of a known object", "meta.note"),
        column(
            "note",
            np.array(target_notes(field, chosen, is_poor_fit), str),
            "What to check before observing",
            "meta.note",
        ),
        column("row", rows, "Row in the classified table, counted from 0", "meta.record"),
    ]
    out.remove_columns([one.name for one in added if one.name in out.colnames])
    out.add_columns(added, indexes=[0] * len(added))
    out.meta["MC_EXPEC"] = float(probability.sum())
    return out
