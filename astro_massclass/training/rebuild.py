"""Rebuild the bundled models: ``python -m astro_massclass.training.rebuild DATA_FOLDER [NAME ...]``."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from ..evaluation.evaluate import evaluate
from ..io.read import read_file
from ..models.load import BUNDLED, BUNDLED_FOLDER
from .fingerprint import remember_bundled
from .fit import train
from .massive.catalogues import TABLES
from .massive.fit import fit_massive, prepare
from .star_model import STAR_MODEL_CREDIT, star_model_data, with_star_model

_M31_M33 = (
    "M31 and M33 sources of Maravelias et al. 2022 (A&A 666, A122; github.com/gmaravel/pc4mas): Pan-STARRS1 and "
    "Spitzer photometry, with spectral types from the literature in its table 1, chiefly Massey et al. 2016."
)
_SDSS = "SDSS DR14 stars with the subclasses of the SDSS pipeline, through github.com/jacaseyclyde/pop-classify."


def training_data(data: Path, name: str) -> tuple[dict[str, Any], str]:
    """Return the arguments of `train` for a bundled model, and the credit for its data."""
    if name == "sdss":
        return {"table": read_file(data / "sdss/dr14_stars.csv"), "label": "subClass", "recipe": name}, _SDSS
    return {"table": read_file(data / "massive/m31_m33_sources.csv"), "label": "newCC", "recipe": name}, _M31_M33


def main() -> None:
    """Train, cross-validate and save each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds massive/, contaminants/, spectra/ and sdss/")
    parser.add_argument("names", nargs="*", default=BUNDLED, help="the models to rebuild (default: all)")
    options = parser.parse_args()
    for name in options.names:
        if name == "massive":  # its scores take many tables and folds, so they are the benchmark's
            fit_massive(prepare(options.data)).save(BUNDLED_FOLDER / "massive.mcmodel", overwrite=True)
            remember_bundled(name, (about.read(options.data) for about in TABLES))
            continue
        arguments, credit = training_data(options.data, name)
        model, result = train(**arguments, credit=credit), evaluate(**arguments, repeats=1, quiet=True)
        if name == "sdss":
            model = with_star_model(model, *star_model_data(options.data), STAR_MODEL_CREDIT)
        model.card["scores"] = {"method": result.method} | {
            key: round(value, 3) for key, value in result.scores().items()
        }
        model.save(BUNDLED_FOLDER / f"{name}.mcmodel", overwrite=True)
        remember_bundled(name, [arguments["table"]])
        print(result)


if __name__ == "__main__":
    main()
