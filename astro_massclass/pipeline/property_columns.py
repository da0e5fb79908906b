"""The columns of `properties`, and where the bands leave them blank."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from astropy import units as u
from astropy.table import MaskedColumn

from ..hints import Bools, Floats
from ..sed.estimates import MID_INFRARED, SedEstimates
from ..sed.fit import PAH, FitInput
from ..sed.posterior import Estimate
from ..sed.prior import CLASSES

#: The verdicts of ``mc_dust``.
VERDICTS = ("none", "circumstellar", "interstellar")
#: The light of these classes is not that of a photosphere.
NO_PHOTOSPHERE = (*(name for name, record in CLASSES.items() if record.is_veiled), "NEB")

# Their luminosities are no better than this, in dex.
_NO_PHOTOSPHERE_ERROR = 0.3
# Beyond these errors, in dex, a value says little more than the prior does.
_MAX_LOG_L_ERROR = 0.7
_MAX_LOG_TEFF_ERROR = 0.15
_MAX_LOG_MASS_ERROR = 0.3
_MAX_LOG_AGE_ERROR = 0.4
_MAX_LOG_MASS_LOSS_ERROR = 0.6
# The same for A_V: in magnitudes, or as a share of it if that is more.
_MAX_AV_ERROR = 0.6
_MAX_AV_SHARE = 0.4
# Where more than this share of the bands fit no model, they are of two stars, and have no one temperature.
_MAX_MISFIT = 0.25
# Colours that start redward of the J band hardly change with temperature. In micron.
_BLUEST_FOR_TEFF = 1.4
# Above this temperature in K, only a band that reaches below the Balmer jump tells temperature from reddening.
_HOT = 9000
_ULTRAVIOLET = 0.4
# A verdict on the dust needs this probability, and an excess counts from this many sigma.
_VERDICT = 0.7
_EXCESS_SIGMAS = 2.0
# A type that is too cool for the colours fits only with a negative A_V. Hardly any right type needs less than this.
_LEAST_AV = -1.5
# One that is too hot fits only as a star above this log L, which very few reach, ...
_MOST_LOG_L = 6.5
# ... that also lies behind more than this A_V.
_DEEP_AV = 3.0


class ColumnHeader(NamedTuple):
    """What a column's header says."""

    description: str
    ucd: str
    unit: u.UnitBase | None
    format: str


def _with_error(name: str, about: ColumnHeader) -> dict[str, ColumnHeader]:
    error = about._replace(description=f"Error of {name}, 1 sigma", ucd=f"stat.error;{about.ucd}")
    return {name: about, f"{name}_err": error}


#: The columns of numbers.
NUMBERS = {
    **_with_error("mc_logL", ColumnHeader("Bolometric luminosity, as log10(L / Lsun)", "phys.luminosity", None, ".2f")),
    **_with_error("mc_teff", ColumnHeader("Effective temperature", "phys.temperature.effective", u.K, ".0f")),
    **_with_error("mc_av", ColumnHeader("Extinction in V within the host", "phys.absorption", u.mag, ".2f")),
    **_with_error("mc_radius", ColumnHeader("Radius", "phys.size.radius", u.solRad, ".4g")),
    **_with_error("mc_mass", ColumnHeader("Initial mass, if it is a single star", "phys.mass", u.solMass, ".3g")),
    **_with_error("mc_age", ColumnHeader("Age, if it is a single star", "time.age", u.Myr, ".4g")),
    **_with_error(
        "mc_mdot",
        ColumnHeader("Mass-loss rate of gas and dust, from the dust", "phys.mass.loss", u.solMass / u.yr, ".1e"),
    ),
    **_with_error(
        "mc_ir_excess",
        ColumnHeader("How much brighter than the photosphere mc_ir_band is", "phot.color.excess", u.mag, ".2f"),
    ),
    "mc_dust_prob": ColumnHeader("Probability of circumstellar dust", "stat.probability", None, ".2f"),
    "mc_fit_chi2": ColumnHeader("Reduced chi-squared of the best model", "stat.fit.chi2", None, ".2f"),
}
#: The columns of text.
TEXTS = {
    "mc_ir_band": ColumnHeader(
        "The reddest mid-infrared band with a significant detection", "instr.bandpass", None, ""
    ),
    "mc_dust": ColumnHeader("Whose dust shows: none, circumstellar or interstellar", "meta.code.class", None, ""),
    "mc_spectral_type": ColumnHeader("Spectral type that was given to the fit", "src.spType", None, ""),
}


def column(name: str, values: np.ndarray) -> MaskedColumn:
    """Make one of the columns. NaN and empty text are masked."""
    about, is_text = (NUMBERS | TEXTS)[name], name in TEXTS
    return MaskedColumn(
        values, name, values == "" if is_text else np.isnan(values), "" if is_text else np.nan, unit=about.unit,
        format=about.format or None, description=about.description, meta={"ucd": about.ucd}, copy=False,
    )  # fmt: skip


def contradicts_type(found: SedEstimates, stars: FitInput) -> Bools:
    """Say which stars have a spectral type that their photometry rules out."""
    is_too_cool = found.av.value < _LEAST_AV
    is_too_hot = (found.log_l.value > _MOST_LOG_L) & (found.av.value > _DEEP_AV)
    return np.asarray(stars.has_type & ~stars.has_av & (is_too_cool | is_too_hot))


def constrained(
    found: SedEstimates, stars: FitInput, micron: Floats, has_photosphere: Bools, is_rough: bool
) -> dict[str, Floats]:
    """Return `NUMBERS`, NaN where the bands don't constrain them; and places among the bands and `VERDICTS`, or -1.

    With `is_rough`, every row gets a luminosity.
    """
    is_measured = np.isfinite(stars.mag)
    has_av, has_type = stars.has_av, stars.has_type
    bluest = micron[is_measured.argmax(axis=1)]
    is_infrared = micron > MID_INFRARED
    tested = is_measured.sum(axis=1) + np.isfinite(stars.limit).any(axis=1) + has_type
    verdict = _verdict(found, np.where(found.excess_band < 0, 0, micron[found.excess_band]), bluest < MID_INFRARED)
    is_dusty = verdict == VERDICTS.index("circumstellar")

    # With mid-infrared bands alone, the light is the star's only if its own dust gives it.
    has_log_l = (found.log_l.error < _MAX_LOG_L_ERROR) & (tested > 1) & ((bluest < MID_INFRARED) | is_dusty)
    bands_agree = (found.misfit <= _MAX_MISFIT) & (found.blend < 0.5)
    is_one_star = has_log_l & has_photosphere & (bands_agree | has_type)
    may_be_hot = found.log_teff.value + found.log_teff.error > np.log10(_HOT)
    has_colour = (is_measured.sum(axis=1) > 1) & (
        bluest < np.where(may_be_hot & ~has_av, _ULTRAVIOLET, _BLUEST_FOR_TEFF)
    )
    has_teff = has_type | (is_one_star & has_colour & (found.log_teff.error < _MAX_LOG_TEFF_ERROR))
    # The brightness and the temperature take a band each.
    fits_av = (is_measured[:, ~is_infrared].sum(axis=1) + has_type > 2) & (bluest < 1) & bands_agree
    fits_av &= found.av.error < np.maximum(_MAX_AV_ERROR, _MAX_AV_SHARE * found.av.value)
    is_on_tracks = is_one_star & (found.on_tracks > 0.5)
    has_infrared = (is_measured | np.isfinite(stars.limit))[:, is_infrared].any(axis=1)

    def where(is_given: Bools, values: np.ndarray) -> Floats:
        return np.where(is_given, values, np.nan).astype(float)

    def linear(
        name: str, logs: Estimate, is_given: Bools, most: float = np.inf, unit: float = 1.0
    ) -> dict[str, Floats]:
        values = 10 ** where(is_given & (logs.error < most), logs.value) / unit
        return {name: values, f"{name}_err": values * logs.error * np.log(10)}

    log_l_err = np.hypot(found.log_l.error, np.where(has_photosphere, 0, _NO_PHOTOSPHERE_ERROR))
    return {
        "mc_logL": where(has_log_l | is_rough, found.log_l.value),
        "mc_logL_err": where(has_log_l | is_rough, log_l_err),
        **linear("mc_teff", found.log_teff, has_teff),
        "mc_av": np.where(has_av, stars.known[:, 0], where(fits_av, np.maximum(found.av.value, 0))),
        "mc_av_err": np.where(has_av, 0, where(fits_av, found.av.error)),
        **linear("mc_radius", found.log_radius, has_teff & is_one_star),
        **linear("mc_mass", found.log_mass, is_on_tracks, _MAX_LOG_MASS_ERROR),
        **linear("mc_age", found.log_age, is_on_tracks, _MAX_LOG_AGE_ERROR, unit=1e6),
        **linear(
            "mc_mdot", found.log_mass_loss, is_one_star & is_dusty & (found.shell > _VERDICT), _MAX_LOG_MASS_LOSS_ERROR
        ),
        "mc_ir_excess": where(bluest < MID_INFRARED, found.excess.value),
        "mc_ir_excess_err": where(bluest < MID_INFRARED, found.excess.error),
        "mc_dust_prob": where(has_infrared & (tested > 1), np.minimum(found.dusty, 1)),
        "mc_fit_chi2": found.chi2,
        "mc_ir_band": np.where(bluest < MID_INFRARED, found.excess_band, -1),
        "mc_dust": np.where(tested > 1, verdict, -1),
    }


def _verdict(found: SedEstimates, micron: Floats, shows_star: Bools) -> np.ndarray:
    """Return places in `VERDICTS`, or -1. `micron` is that of the reddest significant band in the mid-infrared."""
    has_excess = found.excess.value > _EXCESS_SIGMAS * found.excess.error
    is_bare = (1 - found.dusty - found.glow > _VERDICT) & (micron > 0) & shows_star
    holds = [is_bare, has_excess & (found.dusty > _VERDICT), has_excess & (found.glow > _VERDICT) & (micron > PAH)]
    return np.select([found.is_excess_explained & one for one in holds], range(len(VERDICTS)), -1)
