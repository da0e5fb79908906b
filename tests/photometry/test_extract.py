import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn, QTable, Table

import astro_massclass as mc
from astro_massclass.photometry.extract import read_band

from ..helpers import assert_same_answers


def read(table, band):
    return read_band(table, table.massclass.bands[band])


def test_irac_that_is_described_as_ab():
    table = Table({"[3.6]": [18.0, 0.0]})
    table["[3.6]"].description = "IRAC AB magnitude"
    np.testing.assert_allclose(read(table, "irac1")[0], [18 - 2.78, np.nan], atol=0.01)


def test_fluxes_without_their_unit_are_refused(field):
    field["[3.6]"] = np.asarray(280.9e6 * 10 ** (-0.4 * field["[3.6]"].filled(np.nan)))
    with pytest.raises(mc.ColumnError, match=r"'\[3.6\]' holds many values .* no magnitudes"):
        mc.classify(field)


def test_a_redshift_is_never_read_as_the_band():
    table = Table({"g": [19.0] * 3, "r": [18.5] * 3, "z": [0.0001, 2.3, 18.2]})
    np.testing.assert_equal(read(table, "z")[0], [np.nan, np.nan, 18.2])


@pytest.mark.parametrize("unit", [u.Jy, u.mJy, u.uJy, u.ABmag, u.Unit(1e-9 * u.ABflux)])
@pytest.mark.parametrize("kind", [Table, QTable])
def test_the_same_star_gives_the_same_answer_in_every_unit(field, unit, kind):
    converted = Table()
    for where in field.massclass.bands.values():
        mag, err = (field[key].filled(np.nan).value for key in (where.column, where.error))
        flux = (where.band.zero_jy * 10 ** (-0.4 * mag) * u.Jy).to(unit)
        converted[where.column] = flux
        converted[where.error] = err * u.mag if unit == u.ABmag else flux * err * np.log(10) / 2.5
    assert_same_answers(mc.classify(kind(converted)), mc.classify(field[converted.colnames]), 1e-5)


@pytest.mark.parametrize("blank", [np.nan, -999, -9999, 99.99, 0, np.inf, "", "--", "NaN", ">21.3"])
def test_placeholders_are_missing(blank):
    np.testing.assert_equal(read(Table({"rmag": [blank, 19.5]}), "r")[0], [np.nan, 19.5])


def test_limits_and_fluxes_that_are_not_positive_are_no_measurements():
    table = Table({"[3.6]": [17.0] * 5, "e_[3.6]": [99.99, -1, 0.1, -999, 0.1], "l_[3.6]": ["", "", ">", "", ""]})
    table["i2_f_ap1"] = MaskedColumn([0, -3, 10, 10, 10], mask=[0, 0, 1, 0, 0])
    table["W3mag"], table["e_W3mag"] = 12.0, [0.1, np.nan, 0.1, 0.1, 0.1]
    np.testing.assert_equal(read(table, "irac1"), [[np.nan] * 3 + [17, 17], [np.nan] * 4 + [0.1]])
    assert np.isfinite(read(table, "irac2")[0]).tolist() == [False, False, False, True, True]
    assert np.isfinite(read(table, "wise.W3")[0]).tolist() == [True, False, True, True, True]
