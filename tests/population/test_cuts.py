import numpy as np
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.pipeline.classified import Classified
from astro_massclass.population.cuts import colour_cut


def cut_of(colour):
    stars = Table({"gmag": 20 + colour, "imag": np.full(len(colour), 20.0)})
    return colour_cut(Classified(mc.classify(stars, distance="M33", quiet=True)), np.arange(len(colour)))


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(1.2, 1.8))
def test_a_cut_is_found_and_a_whole_catalogue_has_none(seed, edge):
    colour = np.random.default_rng(seed).normal(1.5, 0.4, 3000)
    assert cut_of(colour) is None
    assert cut_of(np.tile(colour[:100], 30)) is None
    assert cut_of(colour[colour > edge]).startswith("g - i > ")
    assert abs(float(cut_of(colour[colour < edge]).split("<")[1]) - edge) < 0.02


def test_the_colour_of_the_hottest_stars_is_no_cut():
    assert cut_of(np.random.default_rng(0).exponential(0.8, 3000) - 0.7) is None


def test_the_end_of_a_sparse_tail_is_no_cut():
    rng = np.random.default_rng(0)
    assert cut_of(np.append(rng.normal(1.5, 0.3, 600), np.linspace(2.5, 6, 80))) is None
