import numpy as np
import pytest
from astropy.coordinates import SkyCoord

from astro_massclass.sky.geometry import moved, separation
from astro_massclass.sky.registry import GALAXIES, galaxy_named, hosts


def names(ra, dec, among=None):
    return [GALAXIES[k].name if k >= 0 else None for k in hosts(np.array(ra, float), np.array(dec, float), among)]


def test_every_name_and_alias_finds_its_own_galaxy():
    for galaxy in GALAXIES:
        for name in filter(None, [galaxy.name, *galaxy.aliases.split(", ")]):
            assert galaxy_named(name) is galaxy
    assert galaxy_named("") is None


def test_every_centre_lies_in_its_own_galaxy():
    assert names([g.ra for g in GALAXIES], [g.dec for g in GALAXIES]) == [g.name for g in GALAXIES]


@pytest.mark.parametrize("turn", [0, -360])
def test_hosts_agree_with_brute_force(turn):
    rng = np.random.default_rng(0)
    ra, dec = np.hstack([moved(g.ra, g.dec, *rng.normal(0, 0.7 * g.radius, (2, 200))) for g in GALAXIES])
    sizes = np.array([separation(ra, dec, g.ra, g.dec) / g.radius for g in GALAXIES])
    expected = np.where(sizes.min(axis=0) <= 1, sizes.argmin(axis=0), -1)
    # Single precision may tip a position that lies on a border.
    nearest, second = np.sort(sizes, axis=0)[:2]
    is_clear = (np.abs(nearest - 1) > 0.002) & (second - nearest > 0.002)
    assert is_clear.mean() > 0.99
    np.testing.assert_array_equal(hosts(ra + turn, dec)[is_clear], expected[is_clear])


def test_a_companion_keeps_its_own_stars():
    companion = galaxy_named("NGC 5195")
    towards = SkyCoord(companion.ra, companion.dec - np.array([0.5, 3]) / 60, unit="deg")
    assert names(towards.ra.deg, towards.dec.deg) == ["NGC 5195", "M51"]
    assert names(towards.ra.deg, towards.dec.deg, among=["M51"]) == ["M51", "M51"]


def test_missing_positions_and_the_poles_have_no_host():
    assert names([np.nan, 10.68, 0, 360, np.inf], [41.27, np.nan, 90, -90, 0]) == [None] * 5
    assert names([], []) == []
    assert names([10.68], [41.27], among=[]) == [None]
