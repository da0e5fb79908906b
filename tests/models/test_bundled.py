"""The bundled models on real stars that they weren't trained on."""

import numpy as np
import pytest

import astro_massclass as mc

from ..prerequisites import real


@pytest.mark.parametrize("distance", [None, False, "0.7Mpc", "3Mpc"])
def test_sextans_a_is_not_full_of_wolf_rayet_stars(sextans, distance):
    counts = {row["class"]: row for row in mc.classify(sextans, distance=distance).massclass.summary()}
    assert counts["WR"]["rows"] <= 60
    assert counts["WR"]["reliable"] <= 10
    assert distance is not None or counts["RSG"]["reliable"] >= 60


def test_quasars_without_y_are_background_objects():
    quasars = mc.read_table(real("massive/quasars_stripe82.csv"))  # fewer than a tenth were trained on
    assert np.mean(mc.classify(quasars, survey="sdss")["mc_class"] == "GAL") >= 0.9


@pytest.mark.parametrize("name", ["spec-2942-54521-0124.fits", "spec-4055-55359-0001.fits"])
def test_the_fluxes_of_a_spectrum_are_read_as_nanomaggies(name):
    table = mc.read_table(real(f"sdss/{name}"), 2)
    by_flux = mc.classify(table, columns=dict.fromkeys("ugriz", "SPECTROFLUX"))
    mags = table[["SPECTROFLUX"]]
    for k, band in enumerate("ugriz"):
        mags[band] = 22.5 - 2.5 * np.log10(np.asarray(table["SPECTROFLUX"])[:, k])
        signal_to_noise = np.asarray(table["SPECTROFLUX"] * np.sqrt(table["SPECTROFLUX_IVAR"]))[:, k]
        mags[f"e_{band}"] = 2.5 / np.log(10) / signal_to_noise
    del mags["SPECTROFLUX"]
    assert by_flux["mc_class"][0] == mc.classify(mags)["mc_class"][0]
