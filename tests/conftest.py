import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from .prerequisites import isolate_network, real

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--remote-data", action="store_true", help="run only the tests that ask the live archives")


def pytest_configure(config):
    home = tempfile.TemporaryDirectory(prefix="massclass-tests-")
    config.add_cleanup(home.cleanup)
    os.environ.update(
        HOME=home.name, SAMP_HUB=f"std-lockurl:file://{home.name}/.samp", MPLBACKEND="agg", no_proxy="127.0.0.1"
    )
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        os.environ.pop(name, None)
    if not config.getoption("--remote-data", False):
        isolate_network()


def pytest_runtest_setup(item):
    if bool(item.get_closest_marker("remote_data")) != item.config.getoption("--remote-data", False):
        pytest.skip("the live archives are asked, and nothing else is tested, with --remote-data")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory):
    from astro_massclass import conf

    with conf.set_temp("cache_dir", str(tmp_path_factory.mktemp("cache"))):
        yield


@pytest.fixture
def field():
    """The simulated field of the demo."""
    from astro_massclass.pipeline.demo import simulated_field

    return simulated_field()


def _real_table(name):
    @pytest.fixture
    def table():
        from astro_massclass import read_table

        return read_table(real(name))

    return table


sextans = _real_table("fields/sextans_a.csv")
m31_m33 = _real_table("massive/m31_m33_sources.csv")
sdss_stars = _real_table("sdss/dr14_stars.csv")
