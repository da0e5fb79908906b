"""Round trips through the real TOPCAT and the real Aladin."""

import time

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn

import astro_massclass as mc
from astro_massclass.pipeline.demo import DISTANCE

from ..helpers import assert_same_answers, cells, eventually
from .desktop import Aladin, Topcat, click, desktop, drag


def with_ids(field):
    field["source_id"] = MaskedColumn(3779987733523652609 + np.arange(len(field)), mask=np.arange(len(field)) % 2)
    field["remark"] = "Bé α"
    return field


def test_topcat(field, tmp_path):
    mc.write_table(with_ids(field), tmp_path / "field.vot")
    with desktop() as peer, mc.Bridge() as bridge, Topcat(peer, tmp_path).running(tmp_path / "field.vot") as topcat:
        topcat.broadcast(bridge)
        out = topcat.table(2)
    assert out.meta["name"] == "field.vot (massclass)"
    assert_same_answers(out, mc.classify(field))
    for column in field.itercols():
        assert (cells(out[column.name]), out[column.name].unit) == (cells(column), column.unit)
    assert out["mc_reliable"].dtype == out["mc_is_WR"].dtype == bool
    assert out.meta["MC_NOTE"] == field.meta["MC_NOTE"]


def test_aladin(field, tmp_path):
    del with_ids(field)["remark"]
    text = SkyCoord(field["ra"], field["dec"]).to_string("hmsdms", sep=":", precision=3)
    del field["ra"], field["dec"]
    field.add_columns(list(zip(*map(str.split, text), strict=True)), names=["RAJ2000", "DEJ2000"], indexes=[0, 0])
    mc.write_table(field, tmp_path / "field.tsv")
    said = []
    with desktop() as peer, mc.Bridge(colour=True, say=said.append), Aladin(peer).running() as aladin:
        aladin.script(f"load {tmp_path}/field.tsv")
        aladin.wait_for(f"NbObj   {len(field)}")
        aladin.script("select field.tsv")
        aladin.broadcast()
        plane = aladin.wait_for("Type    Filter").partition("field.tsv (massclass)")[2].partition("PlaneID")[0]
        aladin.script(f'export -votable "field.tsv (massclass)" {tmp_path}/out.vot')
        eventually(lambda: (tmp_path / "out.vot").exists() and "</VOTABLE>" in (tmp_path / "out.vot").read_text())
    assert "Target" in plane
    out = mc.read_table(tmp_path / "out.vot")
    assert_same_answers(out, mc.classify(field))
    assert cells(out["source_id"]) == cells(field["source_id"])
    assert not [line for line in said if line.startswith("Error")]


def test_in_aladin_each_action_gets_one_answer(field, tmp_path):
    mc.write_table(field, tmp_path / "my field.vot")
    said = []
    bridge = mc.Bridge(distance=DISTANCE, colour=True, send_selections=True, say=said.append)

    def planes_when_quiet(expected):
        bridge.wait(expected, 60)
        time.sleep(4)  # an echo came within a tenth of a second
        return aladin.script("status stack").split("PlaneID ")[1:]

    with desktop() as peer, bridge, Aladin(peer).running() as aladin:
        aladin.script(f'load "{tmp_path}/my field.vot"')
        aladin.wait_for("NbObj")
        aladin.script('select "my field.vot"')
        aladin.broadcast()
        aladin.wait_for("Type    Filter")
        _, result, source = planes_when_quiet(1)
        assert ("shown" in result, "shown" in source) == (True, False)

        aladin.zoom_in(4)
        click(400, 150)
        eventually(lambda: said[-1].startswith("No classified source lies within"))
        drag(400, 150, 640, 370)
        assert len(planes_when_quiet(2)) == 4
        drag(380, 130, 950, 650)
        assert len(planes_when_quiet(3)) == 5

        field[:40].massclass.send("another")
        stack = planes_when_quiet(4)
        assert (len(stack), sum("Filter\n" in plane for plane in stack)) == (7, 1)
        assert ["shown" in plane for plane in stack] == [True, True, False, False, False, True, False]
    counts = [int(line.split()[0]) for line in said if "sources selected" in line]
    assert counts == [len(table) for table in bridge.results[1:3]]
    assert 0 < counts[0] < 0.9 * len(field) < counts[1]
