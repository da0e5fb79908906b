"""The bridge on the pyvo hub and on the JSAMP hub."""

import os
import re
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.bridge import inbox, outbox
from astro_massclass.bridge.desktop import aladin_filter, aladin_hide
from astro_massclass.bridge.hub import persistently, samp_text
from astro_massclass.pipeline.demo import DISTANCE

from ..archives.services import routes_at
from ..helpers import BANDS, COMMAND, assert_same_answers, cells, eventually, free_port, serving
from ..prerequisites import real
from .peers import Peer, java_hub, program, python_hub


@pytest.fixture(scope="class", params=[python_hub, java_hub])
def hub(request):
    with request.param():
        yield


@pytest.fixture
def peer(hub):
    with Peer() as peer:
        yield peer


@pytest.fixture
def said():
    return []


@pytest.fixture
def bridge(hub, said):
    with mc.Bridge(distance=DISTANCE, say=said.append) as bridge:
        yield bridge


def error_of(response):
    assert response["samp.status"] == "samp.error"
    return response["samp.error"]["samp.errortxt"]


class TestOnBothHubs:
    @pytest.mark.parametrize(("mtype", "suffix"), [("table.load.votable", "vot"), ("table.load.fits", "fits")])
    def test_a_table_comes_back_whole_with_classes_and_subsets(self, bridge, field, tmp_path, mtype, suffix):
        with Peer(mtype) as peer:
            assert peer.call(mtype, peer.message(field, tmp_path, "my stars", suffix))["samp.status"] == "samp.ok"
            out = peer.table(0)
        assert (peer.received[0]["name"], peer.received[0]["url"].rpartition(".")[2]) == (
            "my stars (massclass)",
            suffix,
        )
        assert_same_answers(out, mc.classify(field, distance=DISTANCE))
        assert all(
            (cells(out[c.name]), out[c.name].unit, out[c.name].description) == (cells(c), c.unit, c.description)
            for c in field.itercols()
        )
        assert out.meta["MC_NOTE"] == field.meta["MC_NOTE"]
        subsets = {name[6:]: out[name].tolist() for name in out.colnames if name.startswith("mc_is_")}
        reliable = [name if ok else None for name, ok in zip(cells(out["mc_class"]), out["mc_reliable"], strict=True)]
        assert subsets == {name: [one == name for one in reliable] for name in mc.load_model("massive").classes}
        assert 0 < np.sum(list(subsets.values())) < np.count_nonzero(cells(out["mc_class"]))
        assert out.colnames.index("mc_prior_BSG") > out.colnames.index("mc_is_WR")
        assert_same_answers(bridge.wait(1, 5), out)

    def test_params_and_letters_beyond_ascii(self, bridge, peer, field, tmp_path):
        field["remarque é"] = "Bé α"
        field.meta["votable"] = [
            {"tag": "PARAM", "name": "épo", "value": "2.5", "datatype": "double", "unit": "yr", "text": "α"}
        ]
        message = peer.message(field, tmp_path)
        peer.call("table.load.votable", {"url": message["url"]})
        assert peer.table(0)["remarque é"][0] == "Bé α"
        assert field.meta["votable"][0] in peer.table(0).meta["votable"]
        assert peer.received[0]["name"].endswith(" e.vot (massclass)")
        assert "remarque e, alpha" in error_of(peer.send(Table({"remarque é": [1], "α": [2]}), tmp_path))

    def test_an_sdss_table_gets_sdss_classes(self, peer, tmp_path):
        with mc.Bridge():
            peer.send(Table(rows=[(21.9, 19.3, 17.9, 16.6, 15.9)], names=list("ugriz")), tmp_path)
            assert peer.table(0)["mc_class"].tolist() == ["M"]

    def test_failures_get_a_reply_and_a_message_and_the_next_table_works(
        self, bridge, peer, said, field, tmp_path, monkeypatch
    ):
        monkeypatch.setattr(inbox, "MAX_BYTES", 10**6)
        monkeypatch.setattr(inbox, "SILENCE", 0.3)
        (tmp_path / "corrupt").write_text("<VOTABLE><RESOURCE>")
        os.mkfifo(tmp_path / "pipe")
        answers = {
            "/large": lambda r: r.send(b"", Content_Length=10**7),
            "/gone": lambda r: r.send(b"", 404),
            "/slow": lambda r: r.rfile.read(),
        }
        with serving(lambda request: answers[request.path](request)) as server:
            causes = {
                (tmp_path / "corrupt").as_uri(): "Can't read", (tmp_path / "absent").as_uri(): "no file",
                (tmp_path / "pipe").as_uri(): "no file", f"http://127.0.0.1:{free_port()}/t": "no answer",
                f"ftp://127.0.0.1:{free_port()}/t": "Only local", "": "Only local",
                f"{server}/large": "limit", f"{server}/gone": "404", f"{server}/slow": "no answer",
                peer.message(field["ra", "dec"], tmp_path)["url"]: "with --fetch",
            }  # fmt: skip
            for url, cause in causes.items():
                assert cause in error_of(peer.call("table.load.votable", {"url": url}))
                assert cause in said[-1]
        assert peer.send(field, tmp_path)["samp.status"] == "samp.ok"
        assert len(peer.table(0)) == len(field)

    def test_twenty_at_once_with_a_client_that_never_replies(self, bridge, peer, field, tmp_path):
        with Peer(replies=False), ThreadPoolExecutor(20) as pool:
            messages = [peer.message(field[k : 2 * k + 1], tmp_path, str(k)) for k in range(20)]
            send = partial(persistently, peer.client.notify, *peer.ids())
            list(pool.map(send, ({"samp.mtype": "table.load.votable", "samp.params": one} for one in messages)))
            results = lambda: {r["name"].split()[0]: r["table"] for r in peer.received}  # noqa: E731
            eventually(lambda: len(results()) == 20)
        for k, table in results().items():
            assert_same_answers(table, mc.classify(field[int(k) : 2 * int(k) + 1], distance=DISTANCE, quiet=True))

    def test_a_table_that_waits_for_the_archives_holds_up_no_other(self, peer, field, tmp_path):
        asked, release = threading.Event(), threading.Event()

        def stall(request):
            asked.set()
            release.wait(60)
            request.send(b"", 400)

        with serving(stall) as url, routes_at(url), mc.Bridge(fetch=True), ThreadPoolExecutor() as pool:
            waiting = [pool.submit(peer.send, field["ra", "dec"], tmp_path) for _ in range(3)]
            assert asked.wait(30)
            assert peer.send(field, tmp_path)["samp.status"] == "samp.ok"
            release.set()
            assert all("Pan-STARRS" in error_of(reply.result()) for reply in waiting)

    def test_a_file_of_positions_and_of_photometry(self, peer, field, tmp_path):
        tables = [fits.table_to_hdu(table) for table in (field["ra", "dec"], field)]
        fits.HDUList([fits.PrimaryHDU(), *tables]).writeto(tmp_path / "two.fits")

        def refuse(request):
            peer.table(0)  # the second table doesn't wait for the first
            request.send(b"", 400)

        with serving(refuse) as url, routes_at(url), mc.Bridge(fetch=True):
            reply = peer.call("table.load.fits", {"url": (tmp_path / "two.fits").as_uri(), "name": "two"})
        assert "'two #1': Pan-STARRS" in error_of(reply)
        assert peer.received[0]["name"] == "two #2 (massclass)"

    def test_the_last_result_is_read_before_it_stops(self, peer, field, tmp_path):
        with mc.Bridge() as bridge:
            peer.client.enotify_all("table.load.votable", **peer.message(field, tmp_path))
            bridge.wait(timeout=60)
        assert len(peer.received[0]["table"]) == len(field)

    def test_it_outlasts_a_cleaning_of_the_temporary_folder(self, bridge, peer, field, tmp_path):
        mc.write_table(field, tmp_path / "t.vot")
        shutil.rmtree(bridge._publisher.outbox.folder)
        with serving(lambda request: request.send((tmp_path / "t.vot").read_bytes())) as url:
            assert peer.call("table.load.votable", {"url": url})["samp.status"] == "samp.ok"

    def test_no_loop_with_a_second_bridge_or_a_relay(self, bridge, peer, field, tmp_path):
        with mc.Bridge() as second:
            peer.client.enotify_all("table.load.votable", **peer.message(field, tmp_path))
            result = peer.table(1)
            same_id = peer.message(result[:9], tmp_path, peer.received[0]["table-id"])
            for client in peer.ids():
                for message in (same_id, {"url": peer.received[0]["url"]}, peer.message(result, tmp_path, "copy")):
                    peer.client.call_and_wait(
                        client, {"samp.mtype": "table.load.votable", "samp.params": message}, "30"
                    )
            assert len(bridge.results) == len(second.results) == 1
        peer.send(result[:9], tmp_path, "a subset of the result")
        assert len(peer.table(2)) == 9

    def test_the_environment_is_not_served(self, bridge, peer):
        assert "client.env.get" not in peer.client.get_subscriptions(peer.ids()[0])

    def test_a_file_goes_once_it_was_read(self, bridge, peer, field, tmp_path, monkeypatch):
        monkeypatch.setattr(outbox, "GRACE", 0)
        folder = bridge._publisher.outbox.folder
        peer.send(field[:3], tmp_path, "../../elsewhere")
        peer.table(0)
        eventually(lambda: not list(folder.iterdir()))
        assert peer.received[0]["url"].startswith(folder.as_uri())
        assert "elsewhere" not in peer.received[0]["url"]
        monkeypatch.setattr(outbox, "PATIENCE", 3)
        with Peer(replies=False) as silent:
            peer.send(field[:3], tmp_path)
            assert len(peer.table(1)) == len(silent.table(0)) == 3
            assert list(folder.iterdir())
            eventually(lambda: not list(folder.iterdir()))

    def test_rows_selections_and_positions(self, peer, said, field, tmp_path):
        with mc.Bridge(send_selections=True, say=said.append):
            peer.send(field, tmp_path, "source")
            out = peer.table(0)
            peer.call("table.highlight.row", {"table-id": peer.received[0]["table-id"], "row": "4"})
            assert f"5 (row 4), counting from 0: {out['mc_class'][4]}," in said[-1]
            assert f"{out['mc_class'][4]} {out['mc_prob'][4]:.2f}" in said[-1]
            assert f"z {out['zmag'][4]:.2f}" in said[-1]
            peer.call("coord.pointAt.sky", {"ra": str(out["ra"][7]), "dec": str(out["dec"][7] + 0.3 / 3600)})
            assert said[-1].startswith("Nearest classified source, 0.3 arcsec away: 'source (massclass)', 8 (row 7)")
            peer.call("coord.pointAt.sky", {"ra": str(out["ra"][7]), "dec": str(out["dec"].max() + 10 / 3600)})
            assert said[-1].startswith("No classified source lies within 5 arcsec")
            peer.call("table.select.rowList", {"table-id": "source", "row-list": ["9", "2", "99999"]})
            assert said[-1].startswith("2 sources selected")
            assert peer.table(1)["id"].tolist() == [3, 10]
            assert "numbers" in error_of(peer.call("table.highlight.row", {"table-id": "source", "row": "-1"}))

    def test_the_same_stars_under_any_id_are_one_selection(self, peer, field, tmp_path):
        def select(table_id, *rows):
            peer.call("table.select.rowList", {"table-id": table_id, "row-list": list(map(str, rows))})

        with mc.Bridge(send_selections=True) as bridge:
            peer.send(field, tmp_path, "source")
            select("source", 2, 9)
            peer.table(1)
            select("source", 9, 2)
            select(peer.received[0]["table-id"], 2, 9)
            select(peer.received[1]["table-id"], 0, 1)
            assert len(bridge.results) == 2
            select("source")  # cleared, and then made again
            select("source", 2, 9)
            select("source", 2)
            assert list(map(len, bridge.results[1:])) == [2, 2, 1]

    def test_positions_go_to_no_archive_unasked(self, peer, field, tmp_path):
        asked = []
        with serving(asked.append) as url, routes_at(url), mc.Bridge():
            assert "--fetch" in error_of(peer.send(field["ra", "dec"], tmp_path))
            for name in BANDS.values():
                field[name].mask = True
            assert peer.send(field, tmp_path)["samp.status"] == "samp.ok"
        assert asked == []

    def test_survey_and_system_are_passed_on(self, peer, field, tmp_path):
        options = {"survey": "decam", "system": {"irac": "ab"}, "distance": DISTANCE}
        with mc.Bridge(**options):
            peer.send(field, tmp_path)
            assert peer.table(0).meta["MC_BANDS"] == mc.classify(field, **options).meta["MC_BANDS"]
            assert "decam.g" in peer.table(0).meta["MC_BANDS"]

    def test_start_up_settings(self, peer, field, tmp_path):
        options = {"model": "massive", "columns": {"r": "red"}, "distance": "2Mpc", "priors": "uniform"}
        with mc.Bridge(**options):
            peer.send(field, tmp_path)
            field.rename_columns(["rmag", "e_rmag"], ["red", "e_red"])
            peer.send(field, tmp_path)
            for k in range(2):
                assert_same_answers(peer.table(k), mc.classify(field, **options))

    def test_what_aladin_sends(self, bridge, peer):
        for name in ("selection_ccat", "sexagesimal", "csv200"):
            peer.call(
                "table.load.votable",
                {
                    "url": real(f"samp/aladin_broadcast_{name}.vot")
                    .resolve()
                    .as_uri()
                    .replace("file://", "file://localhost")
                },
            )
        peer.table(3)
        first, second, sexagesimal, plane = bridge.results
        assert len(first) == len(second) == 3
        assert (sexagesimal["mc_ra"].meta["ucd"], sexagesimal["mc_ra"][0]) == (
            "pos.eq.ra;meta.main",
            pytest.approx(152.762458),
        )
        assert plane["Dec"].meta["ucd"] == "pos.eq.dec;meta.main"
        assert (plane["Gaia_DR3_id"].dtype, plane["Gaia_DR3_id"].mask.sum()) == (np.int64, 185)

    def test_send_from_python(self, bridge, peer, field):
        assert sorted(field.massclass.send("α field")) == ["massclass", "peer"]
        peer.table(1)
        assert sorted(result["name"] for result in peer.received) == ["alpha field", "alpha field (massclass)"]
        assert bridge.wait().massclass.send() == ["peer"]


@pytest.mark.parametrize("start_hub", [python_hub, java_hub])
def test_it_waits_for_a_hub_survives_its_death_and_leaves_cleanly(start_hub, field, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    with pytest.raises(mc.MassclassError, match="No SAMP hub"):
        field.massclass.send()
    with program(*COMMAND, "samp", "--no-browser", stdout=subprocess.PIPE, text=True) as process:
        assert "Waiting" in process.stdout.readline()
        for is_last in (False, True):
            with start_hub(), Peer() as peer:
                peer.send(field, tmp_path)
                assert len(peer.table(0)) == len(field)
                assert "client.env.get" not in peer.client.get_subscriptions(peer.ids()[0])
                if is_last:
                    assert list(scratch.glob("massclass-*/*"))
                    process.send_signal(signal.SIGINT)
                    assert process.wait(30) == 0
                    assert peer.ids() == []
    assert not list(scratch.glob("massclass-*"))


def test_text_for_the_java_hub():
    assert samp_text("Bé Δα µm\n星") == "Be Deltaalpha mum ?"


def test_a_class_name_never_becomes_script():
    assert "quit" not in aladin_filter(["RSG", 'x"}\nquit'])


@given(st.text())
def test_a_planes_name_never_becomes_script(name):
    assert re.fullmatch(r'(hide "[\w.?]*[A-Za-z][\w.?]*")?', aladin_hide(name), re.ASCII)


@pytest.mark.parametrize("wrong", [{"survey": "nobody's"}, {"system": "cgs"}, {"distance": "3 kg"}])
def test_wrong_settings_are_refused_at_the_start(wrong):
    with pytest.raises(mc.MassclassError, match=r"nobody's|'cgs'|kg"):
        mc.Bridge(**wrong)


def test_it_leaves_a_hub_that_hangs_for_a_new_one(monkeypatch):
    monkeypatch.setattr("astro_massclass.bridge.hub.SILENT_SECONDS", 1)
    with python_hub() as first, mc.Bridge():
        first.send_signal(signal.SIGSTOP)
        with python_hub(), Peer() as peer:
            assert len(eventually(peer.ids)) == 1
