"""The real archives. These run only with --remote-data."""

import numpy as np
import pytest

import astro_massclass as mc
from astro_massclass.archives.check import check_archives


@pytest.mark.remote_data
def test_the_live_archives_are_as_expected():
    assert [found for _, is_fine, found in check_archives() if not is_fine] == []


@pytest.mark.remote_data
def test_sextans_a_from_the_live_archives():
    out = mc.classify_galaxy("Sextans A")
    assert np.sum(out["mc_reliable"] & (out["mc_class"] == "RSG")) > 30
