import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from astro_massclass.archives.tiles import Tile, around, batches
from astro_massclass.sky.geometry import moved, separation


def is_covered(ra, dec, tiles):
    return np.any([separation(ra, dec, *tile.cone[:2]) <= tile.cone[2] for tile in tiles], axis=0).all()


CENTRES = st.tuples(st.floats(0, 360), st.floats(-90, 90))


@given(CENTRES, st.floats(0.01, 1.5))
def test_tiles_cover_a_field_however_they_are_split(centre, radius):
    rng = np.random.default_rng(0)
    point = radius * np.sqrt([*rng.random(300), *np.ones(100)]) * np.exp(2j * np.pi * rng.random(400))
    whole = batches([Tile.field(*centre, radius)], 0.2, 50)
    for parts in (whole, [part for batch in whole for part in batch.split(2)]):
        assert is_covered(*moved(*centre, point.real, point.imag), [tile for batch in parts for tile in batch.tiles])
    assert max(tile.cone[2] for batch in whole for tile in batch.tiles) <= 0.2


@given(CENTRES, st.sampled_from([0, 0.001, 0.2, 60]), st.integers(1, 300))
def test_tiles_cover_positions_in_few_queries(centre, spread, n):
    rng = np.random.default_rng(n)
    ra, dec = moved(*centre, *rng.normal(0, spread, (2, n)))
    parts = batches(around(ra, dec, 2 / 3600, 0.25), 0.25, 50)
    assert is_covered(
        *moved(ra, dec, *rng.choice([-1, 1], (2, n)) / 3600), [tile for batch in parts for tile in batch.tiles]
    )
    assert len(parts) <= 2 + 2 * n / 50
