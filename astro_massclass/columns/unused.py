"""List the columns that look like photometry, or like its errors, and are not read."""

from __future__ import annotations

import re

from astropy import units as u
from astropy.table import Table

from ..surveys.conventions import UNRECORDED
from ..values import description_of, ucd_of, unit_of
from . import metadata
from .candidates import Candidate
from .column_map import BandColumns
from .error_names import ErrorNames
from .names import colour_parts, simple, speller

# Names such as rKronMag, VmagO and F502N, which no record explains.
_LOOKS_LIKE_A_BAND = re.compile(
    r"mag(?!g)|flux|(?<![a-z0-9])f\d{3,4}(w2?|m|n|lp)(_(vega|ab|st))?$|^irac|^mips|(^|_)[mun]?jy$|_vega$|^[fn]uv$"
    r"|^([ubvgrizyjhk]|ks)_?(psf|petro|kron|auto|apc?\d|aper\d*)$|^[grijhk]_x$"
    r"|^[mbvi]_?\d{3}$|^m\d\d$|\d_?(um|microns?)$|_f_psf$|^(mean_?([ubvgrijhk]|ks)|([ubvgrijhk]|ks)_?mean)$"
    rf"|^({'|'.join(UNRECORDED)})_[ubvgrizy]$|^[ubvgrizy]_({'|'.join(UNRECORDED)})$"
)
_LOOKS_LIKE_NONE = re.compile(
    r"err|sig|unc|ivar|flag|image|_over_|^(e|l|u|n|q|f|r|o|mc)_[a-z0-9]*mag|^mc_|^e_|(_|mag)(std|rms|npt|min|max|type)$"
    r"|^d(mag|flux)|^(snr|nobs|mw_transmission|label)_"
)


def unused_columns(table: Table, bands: BandColumns, found: list[Candidate], errors: ErrorNames) -> dict[str, str]:
    """Return each such column, with the reason."""
    used = {name for where in bands.values() for name in where.names}
    reasons = {
        c.column: c.reason or f"another column is taken for {c.spelling.band.survey or 'the band'}" for c in found
    }
    unused = {}
    for name in table.colnames:
        column, word = table[name], simple(name)
        if name in used or hasattr(column, "frame") or (name not in reasons and _LOOKS_LIKE_NONE.search(word)):
            continue
        is_described = metadata.says_photometry(column) and bool(ucd_of(column) or description_of(column))
        is_named = _LOOKS_LIKE_A_BAND.search(word) and not metadata.says_otherwise(column)
        is_named = is_named or any(len(part) > 1 and part in speller().tokens for part in word.split("_")[-1:])
        is_named = is_named or bool(re.fullmatch(r"(?i)\[\d+(\.\d)?\]|(i|w|ch|wise)_?\d[._]\d", name))
        if name not in reasons and colour_parts(name) and unit_of(column) in (None, u.mag):
            unused[name] = "a colour that leads to no new band"
        elif name in reasons or is_described or (is_named and column.dtype.kind not in "bmM"):
            unused[name] = reasons.get(name, "no known band: name it with --column BAND=COL")
    return unused | dict.fromkeys(
        _stray_errors(table, bands, found, errors),
        "an error of no band that is read: name it with --column BAND_err=COL",
    )


def _stray_errors(table: Table, bands: BandColumns, found: list[Candidate], errors: ErrorNames) -> list[str]:
    """Return the columns that look like a band's error and are nobody's, if any band lacks an error."""
    if not (lacking := [where.band for where in bands.values() if not where.error and not where.flux]):
        return []
    taken = {name for where in bands.values() for name in where.names}
    taken |= {name for candidate in found for name in errors.of(candidate.column, candidate.spelling)}
    tokens = "|".join(re.escape(token) for band in lacking for token in (simple(band.filter), *band.spellings))
    words = r"e|d|err|error|sig|sigma|unc|rms|std|snr|mag|flux|phot|\d"
    pattern = re.compile(rf"(({words})_?)*({tokens}|mag|flux|phot)(_?({words}))*")
    names = [*errors.strays(), *(name for name in table.colnames if re.search(r"rms|std|snr|^d_?mag", simple(name)))]
    return [name for name in dict.fromkeys(names) if name not in taken and pattern.fullmatch(simple(name))]
