"""Choose one column for each band, with its error, its unit and its magnitude system."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from astropy import units as u
from astropy.table import Table

from ..errors import ColumnError, option
from ..surveys.conventions import GAIA, LIMIT_COLUMNS, SLOAN
from ..surveys.quality import GAIA_SIGNAL_TO_NOISE, SIGNAL_TO_NOISE
from ..surveys.records import Band
from ..values import MAGGY, NANOMAGGY, ucd_of, unit_of
from . import metadata
from .ambiguity import ambiguous, together
from .attribution import settle_surveys
from .candidates import DESCRIBED, Candidate, find_candidates, mark_doubtful, mark_weak
from .column_map import BandColumn, BandColumns
from .diagnostics import Diagnostics, band_flags
from .error_names import ErrorNames
from .names import is_inverse_variance, simple
from .request import Request
from .systems import settle_systems
from .unused import unused_columns

# Beside a band this blue, in micron, a table has its optical photometry under proper names.
_OPTICAL = 2.5
_NO_UNIT = "a flux without a unit: give it with --unit COL=UNIT"
_IN_COUNTS = "neither a magnitude nor a flux density, by its unit"
_MAGGIES = {"maggy": MAGGY, "nanomaggy": NANOMAGGY}


class _Drawbacks(NamedTuple):
    """What speaks against one of a band's columns, the weightiest first. The least of these tuples wins."""

    not_given: bool
    unlike_the_given: bool
    of_another_join: bool
    may_be_no_band: bool
    bare_and_in_no_set: bool
    only_described: bool
    wrong_unit: bool
    # A magnitude and its own flux, its dereddened value or its value in the other system are one measurement.
    is_flux: bool
    dereddened: bool
    in_the_other_system: bool
    # A survey's own ranking applies among whole sets of columns, so that bands aren't mixed from several.
    smaller_set: int
    rank: int
    # VizieR tells the absolute GMAG from Gmag, and the Petrosian gPmag from gpmag, by capitals alone.
    has_twin_in_lower_case: bool


def find_bands(table: Table, request: Request) -> tuple[BandColumns, dict[str, str]]:
    """Return the columns of each band, and the columns that look like photometry and aren't used, with the reason.

    Raises
    ------
    ColumnError
        For every band with two candidates, a wrong unit or no known system.
    """
    errors, diagnostics = ErrorNames(table.colnames), Diagnostics(table)
    found = find_candidates(table, request, errors)
    settle_surveys(table, found, request)
    mark_doubtful(table, found)
    mark_weak(table, [candidate for candidate in found if not candidate.reason], errors)
    _set_aside(table, found, request)
    rivals: dict[Band, list[Candidate]] = defaultdict(list)
    for candidate in found:
        if not candidate.reason:
            rivals[candidate.spelling.band].append(candidate)
    order = [band.name for band in request.model_bands]
    bands, problems = BandColumns(), []
    for band in sorted(rivals, key=lambda band: order.index(band.name) if order else band.wavelength or 0):
        try:
            best, *tied = _best(table, rivals[band], found)
            if tied:  # the first stands in, so that whatever else is amiss is said as well
                key = band.filter if band.survey in SLOAN else band.name
                problems.append(ambiguous(key, [candidate.column for candidate in (best, *tied)]))
            where = _band_column(table, best, request, errors)
            where = replace(
                where, flux=_own_flux(table, where, best, found, errors), flags=band_flags(diagnostics, where)
            )
            bands[band.name] = _with_signal_to_noise(where, diagnostics)
        except ColumnError as error:
            problems.append(error)
    try:
        settle_systems(table, bands, request, {c.column for c in found if c.spelling.catalogue.beside}, diagnostics)
    except ColumnError as error:
        problems.append(error)
    if problems:
        raise together(problems)
    return bands, unused_columns(table, bands, found, errors)


def _set_aside(table: Table, found: list[Candidate], request: Request) -> None:
    """Give a reason to the candidates that can't be used."""
    wanted = {band.name for band in request.model_bands}
    sure = [c.spelling.band.wavelength or 0 for c in found if not c.reason and not c.is_weak]
    for candidate in (candidate for candidate in found if not candidate.reason):
        spelling = candidate.spelling
        band = spelling.band
        may_be_counts = spelling.style == DESCRIBED or (spelling.certainty and spelling.catalogue.unit is None)
        if wanted and band.name not in wanted:
            candidate.reason = f"{band.survey}, which this model doesn't read"
        elif candidate.is_weak and not wanted and len(sure) > 1 and min(sure) < _OPTICAL:
            candidate.reason = "a lone letter"
        elif not candidate.given and _unit(table, candidate) is None:
            candidate.reason = _NO_UNIT
        elif may_be_counts and not candidate.given and not metadata.is_photometric(_unit(table, candidate)):
            candidate.reason = _IN_COUNTS


def _unit(table: Table, candidate: Candidate) -> u.UnitBase | None:
    column, default = table[candidate.column], candidate.spelling.catalogue.unit
    if (unit := unit_of(column)) is not None:
        return unit
    is_flux = ucd_of(column).startswith("phot.flux") or (
        "flux" in simple(candidate.column) and not candidate.spelling.certainty
    )
    if default is None or (default == "mag" and is_flux):
        return None
    return _MAGGIES.get(default) or u.Unit(default)


def _best(table: Table, rivals: list[Candidate], everyone: list[Candidate]) -> list[Candidate]:
    """Return the best of one band's columns. Several of equal standing are the user's to choose between."""
    band = rivals[0].spelling.band
    survey = [c for c in everyone if c.spelling.band.survey == band.survey and not c.reason]
    sizes = Counter(style for style, _ in {(c.spelling.style, c.spelling.band) for c in survey})
    chosen_styles = {(c.spelling.style, c.spelling.join) for c in survey if c.given}
    chosen_joins = {c.spelling.join for c in everyone if c.given and c.spelling.join}
    is_ranked = any(c.spelling.catalogue.rank for c in rivals)
    columns = {c.column for c in rivals}
    # Among whole sets, such as u g r i z and psfMag_ugriz, a bare z stays with its own.
    are_sets = all(sizes[c.spelling.style] > 2 for c in rivals)
    are_stated = all(c.spelling.system for c in rivals if _unit(table, c) == u.mag)

    def drawbacks(candidate: Candidate) -> _Drawbacks:
        spelling, unit = candidate.spelling, _unit(table, candidate)
        lowered = candidate.column[:1] + candidate.column[1:].lower()
        return _Drawbacks(
            not_given=not candidate.given,
            unlike_the_given=(spelling.style, spelling.join) not in chosen_styles,
            of_another_join=spelling.join not in chosen_joins,
            may_be_no_band=candidate.is_weak or (_may_be_redshift(table, candidate) and not are_sets),
            bare_and_in_no_set=spelling.is_bare and sizes[spelling.style] < 3,
            only_described=spelling.style == DESCRIBED,
            wrong_unit=not metadata.is_photometric(unit),
            is_flux=unit is not None and metadata.is_photometric(unit) and metadata.is_flux(unit),
            dereddened=_is_dereddened(table, candidate),
            in_the_other_system=are_stated and spelling.system != band.system,
            smaller_set=-sizes[spelling.style] if is_ranked else 0,
            rank=spelling.catalogue.rank,
            has_twin_in_lower_case=lowered != candidate.column and lowered in columns,
        )

    each = [drawbacks(candidate) for candidate in rivals]
    best = min(each)
    return list({c.column: c for c, its in zip(rivals, each, strict=True) if its == best}.values())


def _is_dereddened(table: Table, candidate: Candidate) -> bool:
    return candidate.spelling.dereddened or metadata.says_dereddened(table[candidate.column])


def _may_be_redshift(table: Table, candidate: Candidate) -> bool:
    is_bare_z = candidate.spelling.is_bare and candidate.letter == "z"
    return is_bare_z and not candidate.given and not metadata.says_photometry(table[candidate.column])


def _band_column(table: Table, candidate: Candidate, request: Request, errors: ErrorNames) -> BandColumn:
    name, spelling, unit = candidate.column, candidate.spelling, _unit(table, candidate)
    band = spelling.band
    if unit is None:
        advice = f"Give its unit, as in {option('--unit', name, 'uJy')}."
        raise ColumnError(f"Column '{name}' is a flux without a unit.", advice, "unit", [name])
    if not metadata.is_photometric(unit):
        raise ColumnError(
            f"Column '{name}' is in {unit}, but {band.name} must be in mag, ABmag or a flux density (Jy).",
            f"If that unit is wrong, give the right one, as in {option('--unit', name, 'mag')}.",
            "unit",
            [name],
        )
    if unit != u.mag and band.system is None:
        raise ColumnError(f"Column '{name}' is in {unit}, but the model learnt {band.name} from plain magnitudes.")
    given = (one.error for one in request.bands if one.error and band in one.bands and one.column in (None, name))
    error = next(given, None) or request.errors.get(name) or _error_column(table, candidate, errors)
    is_ivar = is_inverse_variance(error or "")
    error_unit = unit_of(table[error]) if error and not is_ivar else None
    if not metadata.is_photometric(error_unit) and error_unit != u.mmag:
        raise ColumnError(f"Column '{error}' is in {error_unit}, which is no unit for an error of '{name}'.")
    return BandColumn(
        band,
        name,
        unit,
        system=metadata.stated_system(table[name]) or spelling.system,
        error=error,
        error_unit=error_unit,
        limit=_limit_column(table, name, spelling.join),
        index=candidate.index,
        inverse_variance=is_ivar,
        dereddened=_is_dereddened(table, candidate),
        may_be_redshift=_may_be_redshift(table, candidate),
        survey_assumed=candidate.assumed,
    )


def _own_flux(
    table: Table, where: BandColumn, magnitude: Candidate, found: list[Candidate], errors: ErrorNames
) -> BandColumn | None:
    """Return the flux that goes with a magnitude, if the table has it with its error."""
    if metadata.is_flux(where.unit):
        return None
    fluxes = []
    for candidate in (one for one in found if one.reason in ("", _NO_UNIT, _IN_COUNTS)):
        # A flux of another rank is another measurement, as SDSS's spectroFlux is beside modelMag.
        if (
            candidate.spelling.band != where.band
            or candidate.spelling.catalogue.rank != magnitude.spelling.catalogue.rank
        ):
            continue
        unit, names = _unit(table, candidate), errors.of(candidate.column, candidate.spelling)
        if len(names) != 1 or candidate.column == where.column or (unit and not metadata.is_flux(unit)):
            continue
        system = metadata.stated_system(table[candidate.column]) or candidate.spelling.system or "ab"
        flux = BandColumn(where.band, candidate.column, u.one, system, names[0], index=candidate.index)
        flux = replace(flux, inverse_variance=is_inverse_variance(names[0]))
        if unit and metadata.is_photometric(unit) and _is_dereddened(table, candidate) == where.dereddened:
            flux = replace(flux, unit=unit, error_unit=None if flux.inverse_variance else unit_of(table[names[0]]))
        if (flux.gives_limits or not where.error) and metadata.is_photometric(flux.error_unit):
            fluxes.append(flux)
    # Of several, the one that is named most like the magnitude.
    return max(fluxes, key=lambda flux: SequenceMatcher(None, flux.column, where.column).ratio(), default=None)


def _with_signal_to_noise(where: BandColumn, diagnostics: Diagnostics) -> BandColumn:
    record = GAIA_SIGNAL_TO_NOISE if where.band.survey == GAIA else SIGNAL_TO_NOISE
    ratios = [name for name, _ in diagnostics.of(record, where)]
    if where.error in ratios or (len(ratios) == 1 and not where.error and not where.flux):
        return replace(where, error=where.error or ratios[0], signal_to_noise=True)
    return where


def _limit_column(table: Table, name: str, join: str) -> str | None:
    """Return the column that marks a band's limits: VizieR's ``l_Vmag``, or one such as ``Vmag_lim``."""
    word = simple(name)
    forms = [form.format(word.removesuffix(end)) + end for form in LIMIT_COLUMNS for end in ("", join)]
    limits = [other for other in table.colnames if simple(other) in forms and table[other].ndim == 1]
    return min(limits, key=lambda other: name not in other, default=None)  # l_Rmag beside l_rmag


def _error_column(table: Table, candidate: Candidate, errors: ErrorNames) -> str | None:
    value = candidate.column
    names = [name for name in errors.of(value, candidate.spelling) if table[name].ndim == table[value].ndim]
    if len(names) > 1:
        raise ambiguous(f"{candidate.spelling.band.name}_err", names)
    ucd = ucd_of(table[value]).replace(";meta.main", "")
    if not names and ucd:
        following = table.colnames[table.colnames.index(value) + 1 :][:1]
        names = [name for name in following if f"stat.error;{ucd}".startswith(ucd_of(table[name]) or "?")]
        if (
            not names
            and "em." in ucd
            and sum(ucd_of(column) == ucd_of(table[value]) for column in table.itercols()) == 1
        ):
            names = [name for name in table.colnames if ucd_of(table[name]) == f"stat.error;{ucd}"]
    return names[0] if len(names) == 1 else None
