import astropy.units as u
import numpy as np
from astropy.coordinates import SkyCoord
from astropy_healpix import lonlat_to_healpix

from astro_massclass.sky.dust import map_reddening, ring_pixel
from astro_massclass.sky.environment import sin_latitude


def test_pixels_and_latitudes_are_astropys():
    rng = np.random.default_rng(0)
    longitude, sine = rng.uniform(-np.pi, np.pi, 20_000), rng.uniform(-1, 1, 20_000)
    expected = lonlat_to_healpix(longitude * u.rad, np.arcsin(sine) * u.rad, 64)
    np.testing.assert_array_equal(ring_pixel(longitude, sine, 64), expected)
    icrs = SkyCoord(longitude, np.arcsin(sine), unit="rad", frame="galactic").icrs
    np.testing.assert_allclose(sin_latitude(icrs.ra.deg, icrs.dec.deg, np.full(20_000, -1)), abs(sine), atol=1e-6)


def test_the_map_has_the_reddening_of_known_galaxies():
    ngc_6822, sextans_a, ngc_6946 = (296.24, -14.80), (152.75, -4.69), (308.72, 60.15)
    np.testing.assert_allclose(
        map_reddening(*np.transpose([ngc_6822, sextans_a, ngc_6946])), [0.23, 0.045, 0.34], rtol=0.3
    )
