"""How SDSS catalogues say that a source is a star, a galaxy or a quasar."""

from __future__ import annotations

#: The bands in which PSF and model magnitudes are compared, with their places in a column that holds all of ugriz.
#: u and z are too noisy.
SHAPE_BANDS = {"g": 1, "r": 2, "i": 3}

#: The names of the columns, as for `Quantity`, by the key that ``columns=`` knows them by.
COLUMNS = {
    "type": r"(objc_|photo_?)?type(_\d|_[rxy])?|cl",
    "class": r"class(_\d|_[xy])?",
    "spec_class": r"spec_?class|spcl",
    "prob_psf": r"(objc_)?prob_?psf(_r)?",
    **{f"psf_mag_{band}": rf"psf_?mag(_?{band})?|{band}pmag" for band in SHAPE_BANDS},
    **{f"model_mag_{band}": rf"c?model_?mag(_?{band})?|{band}_?model_?mag" for band in SHAPE_BANDS},
}

#: The codes of ``type``, which VizieR calls ``class``. They tell only the shape: most quasars have type 6, "STAR".
EXTENDED_CODE = 3
POINT_CODE = 6
#: The codes of ``specClass``, up to DR7, for stars and late-type stars.
STAR_SPECTRA = (1, 6)
#: Those for galaxies, quasars and distant quasars.
OTHER_SPECTRA = (2, 3, 4)
#: The words of ``type`` and ``class``, in lower case.
STAR_WORDS = ("star",)
OTHER_WORDS = ("galaxy", "qso", "quasar")
#: SDSS calls a source extended if its PSF magnitude is this much fainter than its model magnitude.
EXTENDED_EXCESS = 0.145
