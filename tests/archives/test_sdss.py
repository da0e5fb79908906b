"""The SDSS sample, from a loopback server that runs the SQL on simulated rows and answers as SkyServer does."""

import contextlib
import re
import sqlite3
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

import astro_massclass as mc
from astro_massclass.archives import sdss

from ..helpers import run, serving

SERVER_LIMIT = 40
FIRST_ID = 2**62
PASSING = [FIRST_ID + k for k in range(200) if k % 10 > 3]


@pytest.fixture
def skyserver():
    database = sqlite3.connect(":memory:", check_same_thread=False)
    bands = ", ".join(f"modelMag_{band}, modelMagErr_{band}" for band in "ugriz")
    database.execute(
        "CREATE TABLE SpecObj (specObjID, bestObjID, class, zWarning, subClass, elodieTEff, elodieLogG, elodieFeH, z)"
    )
    database.execute(f"CREATE TABLE PhotoObj (objID, type, mode, ra, dec, {bands})")
    for k in reversed(range(200)):
        database.execute(
            "INSERT INTO SpecObj VALUES (?, ?, ?, ?, ?, 6000, 4, -1, 0.0001)",
            (FIRST_ID + k, k, "QSO" if k % 10 == 0 else "STAR", int(k % 10 == 1), "FK"[k % 2] + "5"),
        )
        database.execute(
            f"INSERT INTO PhotoObj VALUES (?, ?, ?, 1.5, 2.5{f', {17 + k % 2}.5, 0.02' * 5})",
            (k, 3 if k % 10 == 2 else 6, 1 + (k % 10 == 3)),
        )
    state = SimpleNamespace(queries=[], spoil=lambda body: body)

    def answer(request):
        state.queries.append(query := parse_qs(urlsplit(request.path).query)["cmd"][0].strip())
        top = re.search(r"TOP (\d+)", query)
        cursor = database.execute(
            f"{re.sub(r'TOP [0-9]+', '', query)} LIMIT {min(int(top[1]) if top else 1, SERVER_LIMIT)}"
        )
        rows = [[column[0] for column in cursor.description], *cursor]
        request.send(state.spoil("".join(["#Table1\n", *(",".join(map(str, row)) + "\n" for row in rows)]).encode()))

    with serving(answer) as url, contextlib.ExitStack() as stack:
        for key, value in {"sdss_url": url, "sdss_interval": 0, "backoff": 0}.items():
            stack.enter_context(mc.conf.set_temp(key, value))
        yield state
    database.close()


def test_the_selection_is_paged_past_the_row_limit_and_trains(skyserver, tmp_path):
    assert run("sdss-sample", "-o", tmp_path / "stars.fits") == 0
    table = mc.read_table(tmp_path / "stars.fits")
    assert table["specObjID"].tolist() == PASSING
    assert mc.train(table, "subClass", "sdss-paper", pattern=8).classes == ("F", "K")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: b"",
        lambda body: body[:-3],
        lambda body: b"".join(body.splitlines(True)[:2]),
        lambda body: b"error_message\nbroken",
    ],
)
def test_a_spoilt_page_fails_and_the_next_run_resumes(skyserver, tmp_path, capsys, spoil):
    skyserver.spoil = lambda body: spoil(body) if len(skyserver.queries) > 2 else body
    assert run("sdss-sample", "-o", tmp_path / "stars.csv") == 1
    assert "SkyServer" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    skyserver.spoil, skyserver.queries = lambda body: body, []
    assert run("sdss-sample", "-o", tmp_path / "stars.csv") == 0
    assert len(skyserver.queries) == 2
    assert mc.read_table(tmp_path / "stars.csv")["specObjID"].tolist() == PASSING


def test_queries_keep_their_distance(skyserver, tmp_path, monkeypatch):
    pauses = []
    monkeypatch.setattr(sdss, "time", SimpleNamespace(monotonic=lambda: 100, sleep=pauses.append))
    with mc.conf.set_temp("sdss_interval", 1.5):
        assert sdss.sdss_sample(tmp_path / "stars.csv", limit=50) == 50
    assert pauses == [0, 1.5, 1.5]
