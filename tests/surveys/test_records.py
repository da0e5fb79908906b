import os
import subprocess
import sys

import numpy as np
import pytest

import astro_massclass as mc
from astro_massclass.surveys.records import AB_JY
from astro_massclass.surveys.registry import all_bands, band_named

from ..prerequisites import need, real

# WISE publishes both. The offsets define its AB magnitudes, and are 0.026 more than the fluxes of magnitude zero give.
WISE_OFFSETS = {"wise.W1": 2.699, "wise.W2": 3.339, "wise.W3": 5.174, "wise.W4": 6.620}
WISE_JANSKY = {"wise.W1": 309.54, "wise.W2": 171.79, "wise.W3": 31.676, "wise.W4": 8.3635}

PLUGIN = """
from astro_massclass import Band, Catalogue, Survey
BANDS = [Band("toy.a", 0.49, "ab", -0.08, 3.1, 0.11), Band("toy.c", 0.76, "ab", 0.37, 1.67, 0.1),
         Band("toy.w", 3.5, "vega", 2.76, 0.16, 0.55)]
SURVEY = Survey("toy", BANDS, catalogues=[Catalogue("{}Best", errors=["{}Spread"])])
"""
USE = """
import astro_massclass as mc
from astropy.table import Table
table = Table({"aBest": [20.3, 18.0], "aSpread": 2 * [0.02], "cBest": [17.9, 18.3], "wBest": [14.3, 17.9]})
print(table.massclass.bands, "toy.w" in mc.known_bands()["band"])
print(*mc.classify(table, distance="M33", quiet=True)["mc_class"])
"""


def test_the_table_of_bands():
    table = mc.known_bands()
    table.add_index("band")
    assert len({name.split(".")[0] for name in table["band"]}) == 28
    assert np.isfinite([table[name] for name in ("wavelength", "zero_point", "extinction")]).all()
    # Schlafly & Finkbeiner 2011, table 6; Cohen et al. 2003.
    for name, coefficient in {"ps1.g": 3.172, "ps1.z": 1.322, "sdss.u": 4.239, "ukirt.K": 0.302}.items():
        assert table.loc[name]["extinction"] == pytest.approx(coefficient, rel=0.02)
    for name, jansky in {"2mass.J": 1594, "2mass.Ks": 666.7, "ps1.r": 3631}.items():
        assert table.loc[name]["zero_point"] == pytest.approx(jansky, rel=0.01)
    assert {name: table.loc[name]["vega_to_ab"] for name in WISE_OFFSETS} == WISE_OFFSETS
    # UVOT's are those of Breeveld et al. 2011; F438W's is the instrument handbook's.
    for name, offset in {"uvot.UVW1": 1.51, "uvot.UVW2": 1.73, "wfc3.F438W": -0.158}.items():
        assert table.loc[name]["vega_to_ab"] == pytest.approx(offset, abs=0.03)


@pytest.mark.parametrize(("typed", "name"), [("IRAC1", "irac.1"), ("irac.[4.5]", "irac.2"), ("2MASS.K", "2mass.Ks")])
def test_other_spellings_of_a_band(typed, name):
    assert band_named(typed).name == name


def test_the_figures_follow_from_the_curves():
    from importlib.util import find_spec

    need(all(map(find_spec, ("sedpy", "speclite", "pyphot", "dust_extinction"))), "the extra 'rebuild'")
    from astro_massclass.surveys.derive import figures

    for band in all_bands():
        wavelength, width, vega_to_ab, extinction = figures(band.curve, real("filters").parent)
        assert (band.wavelength, band.width, band.extinction) == pytest.approx(
            (wavelength, width, extinction), rel=1e-3
        )
        stated = 2.5 * np.log10(AB_JY / WISE_JANSKY[band.name]) if band.name in WISE_JANSKY else band.vega_to_ab
        assert stated == pytest.approx(vega_to_ab, abs=0.03)  # some zero points are the published ones


def test_another_package_adds_a_survey_with_one_record(tmp_path):
    (tmp_path / "toy.py").write_text(PLUGIN)
    (about := tmp_path / "toy-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[astro_massclass.surveys]\ntoy = toy:SURVEY\nbroken = nowhere:SURVEY\n")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(
        [sys.executable, "-c", USE], env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert "toy.a = aBest +/- aSpread (AB mag); toy.c = cBest (AB mag); toy.w = wBest (Vega mag) True" in done.stdout
    assert done.stdout.endswith("RSG BSG\n")
    assert "'broken'" in done.stderr


@pytest.mark.parametrize("survey", [mc.Survey("ps1", []), mc.Survey("toy", [mc.Band("g", 0.5, "ab", extinction=3)])])
def test_a_faulty_record_is_refused(survey):
    with pytest.raises(mc.MassclassError):
        mc.register_survey(survey)
