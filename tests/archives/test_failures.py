"""Servers that misbehave, and recorded answers of the real ones."""

import contextlib
import io
import time
from types import SimpleNamespace

import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.archives import http, sources
from astro_massclass.archives.cache import cache_folder
from astro_massclass.archives.tap import Service, identifier
from astro_massclass.archives.tiles import Tile, around, batches, split
from astro_massclass.io.write import write_stream
from astro_massclass.sky.geometry import moved, separation

from ..helpers import cells, free_port, serving
from ..prerequisites import real

STAR = Table({"ra": [10.0], "dec": [20.0]})
_GOOD_ROW = Table({"raMean": [10.0], "decMean": [20.0], "objID": [1], "rMeanPSFMag": [19.0]})
write_stream([(None, _GOOD_ROW)], _buffer := io.BytesIO(), "votable")
GOOD = _buffer.getvalue()


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The pauses between retries, which are noted and not made."""
    noted = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=noted.append, time=time.time))
    return noted


@contextlib.contextmanager
def ps1_answering(*answers):
    """The last answer is given again and again."""
    waiting = list(answers)

    def answer(request):
        step = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        request.send(step) if isinstance(step, bytes) else step(request)

    with serving(answer) as url, mc.conf.set_temp("ps1_url", url), mc.conf.set_temp("timeout", 0.3):
        yield


def fetch():
    return mc.fetch_photometry(STAR, spitzer=False, gaia=False)


def drip(request):
    request.send(b"", Content_Length=10**6)
    while True:
        request.wfile.write(b" ")
        time.sleep(0.05)


def test_a_server_that_is_down_is_retried_with_back_off(pauses):
    with (
        mc.conf.set_temp("ps1_url", f"http://127.0.0.1:{free_port()}"),
        pytest.raises(mc.ArchiveError, match=r"Pan-STARRS .* connection failed"),
    ):
        fetch()
    assert pauses == [2, 4, 8]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda request: time.sleep(1), "no answer in 0.3 s"),
        (drip, "took more than"),
        (b"", "empty"),
        (b"<html>Down for repairs</html>", "no VOTable"),
        (GOOD[:-60], "cut short"),
        (lambda request: request.send(GOOD[:200], Content_Length=len(GOOD)), "broke off"),
        (lambda request: request.send(b"<h1>Oops</h1>", 500), "HTTP 500 Oops"),
        (lambda request: request.send(b"", 429, Retry_After=86400), "pause of 86400 s"),
        (GOOD.replace(b"</TABLE>", b'</TABLE><INFO name="QUERY_STATUS" value="ERROR">disk full</INFO>'), "disk full"),
        (GOOD.replace(b"</TABLE>", b'</TABLE><INFO name="QUERY_STATUS" value="OVERFLOW"/>'), "cuts its answer short"),
    ],
    ids=range(10),
)
def test_a_bad_answer_is_never_taken_for_data(answer, cause):
    with (
        ps1_answering(answer),
        mc.conf.set_temp("retries", 0),
        pytest.raises(mc.ArchiveError, match=f"Pan-STARRS.*{cause}"),
    ):
        fetch()
    with ps1_answering(GOOD):
        assert cells(fetch()["ps1_r_mag"]) == [19]


def test_retry_after_is_honoured(pauses):
    with ps1_answering(lambda request: request.send(b"", 503, Retry_After=40), b"", GOOD):
        assert cells(fetch()["ps1_r_mag"]) == [19]
    assert pauses == [40, 4]


def test_a_damaged_cache_file_is_fetched_again():
    with ps1_answering(GOOD, GOOD.replace(b">19<", b">20<")):
        assert cells(fetch()["ps1_r_mag"]) == cells(fetch()["ps1_r_mag"]) == [19]
        (path,) = cache_folder().iterdir()
        path.write_bytes(path.read_bytes()[:30])
        assert cells(fetch()["ps1_r_mag"]) == [20]


def test_viziers_recorded_outage_is_a_failed_service(pauses):
    with (
        ps1_answering(real("archives/vizier_asu_error.xml").read_bytes()),
        pytest.raises(mc.ArchiveError, match="no connection") as caught,
    ):
        fetch()
    assert not isinstance(caught.value, mc.QueryError)


@pytest.mark.parametrize(("name", "rows"), [("gaia_esa_dr3_2rows.vot", 2), ("vizier_asu_gaiadr3_5rows.xml", 5)])
def test_recorded_gaia_answers(name, rows):
    path = real(f"archives/{name}")
    with serving(lambda request: request.send(path.read_bytes())) as url:
        if name.startswith("vizier"):  # it was recorded with a row limit, and says so
            with pytest.raises(mc.ArchiveError, match="cut its answer"):
                Service("Gaia", url).whole_answer("SELECT")
    stars = sources.gaia_sources(mc.read_table(path))
    assert (len(stars), stars["gaia_id"].dtype) == (rows, np.int64)
    assert stars["gaia_phot_g_mean_mag"].count() == (0 if name.startswith("vizier") else rows)  # GRVSmag is not G
    assert stars["gaia_pmra_error"].count() > 0


def test_masts_older_service_stands_in_for_the_new_one():
    def answer(request):
        is_older = request.path == "/ps1dr2/sync" and b"dbo.MeanObjectView" in request.body
        request.send(GOOD) if is_older else request.send(b"no such column", 400)

    with serving(answer) as url, mc.conf.set_temp("ps1_url", f"{url}/mast_catalogs"):
        out = fetch()
    assert cells(out["ps1_id"]) == [1]
    assert "/ps1dr2" in out.meta["MC_FETCH"]


def test_a_service_that_takes_one_cone_gets_them_one_by_one():
    stars = Table({"ra": [10.0, 50, 90], "dec": [20.0] * 3})
    with ps1_answering(lambda r: r.send(b"no OR", 400) if r.body.count(b"CONTAINS") > 1 else r.send(GOOD)):
        assert cells(mc.fetch_photometry(stars, spitzer=False, gaia=False)["ps1_id"]) == [1, None, None]


def test_an_overflow_is_forgotten_with_the_limit_that_caused_it():
    with ps1_answering(GOOD):
        with mc.conf.set_temp("max_rows", 1), pytest.raises(mc.ArchiveError, match="cuts its answer"):
            fetch()
        assert cells(fetch()["ps1_id"]) == [1]


def test_the_pan_starrs_columns_asked_for_are_the_recorded_ones():
    from astro_massclass.archives.surveys import ps1_selection

    recorded = real("archives/mast_ps1dr2_mean_columns.json").read_text()
    assert [name for name in ps1_selection().columns if f'"{name}"' not in recorded] == []


def test_names_stay_names_in_adql():
    assert [identifier(name) for name in ("RAJ2000", "[3.6]", 'a" OR 1=1 --x')] == [
        "RAJ2000",
        '"[3.6]"',
        '"a"" OR 1=1 --x"',
    ]


def is_covered(ra, dec, tiles):
    return np.any([separation(ra, dec, *tile.cone[:2]) <= tile.cone[2] for tile in tiles], axis=0).all()


CENTRES = st.tuples(st.floats(0, 360), st.floats(-90, 90))


@given(CENTRES, st.floats(0.01, 1.5))
def test_tiles_cover_a_field_however_they_are_split(centre, radius):
    rng = np.random.default_rng(0)
    point = radius * np.sqrt([*rng.random(300), *np.ones(100)]) * np.exp(2j * np.pi * rng.random(400))
    whole = batches([Tile.field(*centre, radius)])
    for parts in (whole, [part for batch in whole for part in split(batch)]):
        assert is_covered(*moved(*centre, point.real, point.imag), [tile for batch in parts for tile in batch])
    assert max(tile.cone[2] for batch in whole for tile in batch) < mc.conf.tile_radius * 1.001


@given(CENTRES, st.sampled_from([0, 0.001, 0.2, 60]), st.integers(1, 300))
def test_tiles_cover_positions_in_few_queries(centre, spread, n):
    rng = np.random.default_rng(n)
    ra, dec = moved(*centre, *rng.normal(0, spread, (2, n)))
    parts = batches(around(ra, dec, 2 / 3600))
    assert is_covered(*moved(ra, dec, *rng.choice([-1, 1], (2, n)) / 3600), [tile for batch in parts for tile in batch])
    assert len(parts) <= 2 + 2 * n / mc.conf.max_cones


@pytest.mark.remote_data
def test_the_live_archives_are_as_expected(monkeypatch):
    from astro_massclass.archives.check import check_archives

    monkeypatch.undo()
    assert [found for _, is_fine, found in check_archives() if not is_fine] == []


@pytest.mark.remote_data
def test_sextans_a_from_the_live_archives(monkeypatch):
    monkeypatch.undo()
    out = mc.classify_galaxy("Sextans A")
    assert np.sum(out["mc_reliable"] & (out["mc_class"] == "RSG")) > 30
