"""Sextans A, split into three surveys on a real TAP server."""

import contextlib
import json
import re
from types import SimpleNamespace
from urllib.parse import parse_qsl

import astropy.units as u
import numpy as np
import pytest
import requests
from astropy.coordinates import SkyCoord
from astropy.table import Column, MaskedColumn, Table, vstack

import astro_massclass as mc
from astro_massclass.sky.geometry import moved
from astro_massclass.values import numbers, texts

from ..bridge.peers import Peer, python_hub
from ..examples import run_examples
from ..helpers import cells, probabilities, run, serving
from ..prerequisites import real
from .dachs import tap_server
from .services import infrared_tables

ROW_LIMIT = 2400
# DaCHS can't serve VizieR's table names, so a proxy translates them.
VIZIER_NAMES = {"J/ApJS/216/10/table2": "vizier.sources", "J/ApJS/216/10/table1": "vizier.fields"}
FAR = Table({"ra": np.linspace(0, 359.99, 120), "dec": np.linspace(-25, 89.9, 120)})


def split_into_surveys(table):
    rng = np.random.default_rng(0)

    def near(rows, arcsec):
        turn = rng.uniform(0, 2 * np.pi, len(rows))
        return moved(
            np.array(rows["RA"]), np.array(rows["Dec"]), arcsec * np.sin(turn) / 3600, arcsec * np.cos(turn) / 3600
        )

    def ps1_rows(positions, detections, mags=None):
        rows = Table(dict(zip(("raMean", "decMean"), positions, strict=True)), units=["deg", "deg"])
        rows["nDetections"] = detections
        for name in (f"{band}MeanPSFMag{end}" for band in "grizy" for end in ("", "Err")):
            rows[name] = (
                (0.01 if "Err" in name else 15.0) if mags is None else mags[name.replace("MeanPSF", "")].filled(-999)
            )
        return rows

    spitzer = Table({"ID": table["ID"], "RAJ2000": table["RA"] * u.deg, "DEJ2000": table["Dec"] * u.deg})
    for band in ("3.6", "4.5"):
        spitzer[f"{band}mag"], spitzer[f"e_{band}mag"] = (
            MaskedColumn(table[f"{band}Mag{end}"], unit="mag") for end in ("", "Err")
        )

    optical = table[np.any([~table[f"{band}Mag"].mask for band in "grizy"], axis=0)]
    decoys = SkyCoord(*near(optical, 1.6), unit="deg")
    decoys = decoys[decoys.match_to_catalog_sky(SkyCoord(table["RA"], table["Dec"], unit="deg"))[1] > 1.05 * u.arcsec]
    ps1 = vstack(
        [
            ps1_rows(near(optical, 0.15), 9, optical),
            ps1_rows(near(optical[::3], 0.4), 1),
            ps1_rows((decoys.ra.deg, decoys.dec.deg), 9),
            ps1_rows((FAR["ra"], FAR["dec"]), 5),
        ]
    )
    ps1["objID"] = 102361527000000001 + np.arange(len(ps1))

    seen = table[~table["Gaia_DR3_id"].mask]
    seen = seen[np.unique(seen["Gaia_DR3_id"], return_index=True)[1]]
    gaia = Table(dict(zip(("ra", "dec"), near(seen, 0.1), strict=True)), units=["deg", "deg"])
    names = {
        "source_id": "Gaia_DR3_id",
        "phot_g_mean_mag": "gMagGaia",
        "phot_bp_mean_mag": "bpMag",
        "phot_rp_mean_mag": "rpMag",
    }
    for name in ("pmRA", "pmDec", "parallax"):
        names |= {name.lower(): name, f"{name.lower()}_error": f"{name}Err"}
    gaia.add_columns([seen[old] for old in names.values()], names=list(names))
    gaia["astrometric_excess_noise"], gaia["ruwe"] = 0.0, 1.0
    for band in ("g", "bp", "rp"):
        gaia[f"phot_{band}_mean_flux_over_error"] = 50.0
    # A foreground star that has moved 5 arcsec since Spitzer saw it at FAR[7].
    gaia.add_row(
        {
            "ra": FAR["ra"][7],
            "dec": FAR["dec"][7] + 5 / 3600,
            "source_id": 2**62 + 1,
            "pmra": 0,
            "pmra_error": 0.1,
            "pmdec": 500,
            "pmdec_error": 0.1,
        }
    )

    seip = Table(
        {"objid": [f"SSTSL2 {k}" for k in range(len(FAR) + 1)], "ra": [*FAR["ra"], 152.75], "dec": [*FAR["dec"], -4.69]}
    )
    for name, flux in {"i1_f_ap1": 280.9, "i1_df_ap1": 2.809, "i2_f_ap1": 179.7, "i2_df_ap1": 1.797}.items():
        seip[name] = Column(np.full(len(seip), flux), unit="uJy")
    for name in ("i3_f_ap1", "i3_df_ap1", "i4_f_ap1", "i4_df_ap1", "m1_f_psf", "m1_df_psf"):
        seip[name] = MaskedColumn(np.zeros(len(seip)), mask=True, unit="uJy")
    infrared = infrared_tables(Table({"ra": [152.76, FAR["ra"][9]], "dec": [-4.62, FAR["dec"][9]], "r": [19.0, 19]}))
    for table in infrared.values():
        table["designation"] = ["J1", "J2"]
    return {
        "public.fp_psc": infrared["fp_psc"],
        "public.allwise_p3as_psd": infrared["allwise_p3as_psd"],
        "vizier.sources": spitzer,
        "vizier.fields": spitzer["RAJ2000", "DEJ2000"][:3],
        "ps1_dr2.mean_object": ps1,
        "gaiadr3.gaia_source": gaia,
        "public.slphotdr4": seip,
    }


@pytest.fixture(scope="module")
def server():
    tables = split_into_surveys(mc.read_table(real("fields/sextans_a.csv")))
    with tap_server(tables, ROW_LIMIT) as url:
        yield SimpleNamespace(url=url, tables=tables)


@pytest.fixture
def archives(server):
    """Point the settings at the server. The proxy lists its `queries`, and is dead after `lifetime` of them."""
    state = SimpleNamespace(queries=[], lifetime=np.inf, names=dict(VIZIER_NAMES), tables=server.tables)

    def forward(request):
        if len(state.queries) >= state.lifetime:
            return None
        if request.path == "/capabilities":
            return request.send(requests.get(f"{server.url}/capabilities", timeout=60).content)
        form = dict(parse_qsl(request.body.decode()))
        state.queries.append(form["QUERY"])
        form["QUERY"] = form["QUERY"].replace("%J/ApJS/216/10/%", "vizier.%")
        for theirs, ours in state.names.items():
            form["QUERY"] = form["QUERY"].replace(f'"{theirs}"', ours)
        is_listing = "TAP_SCHEMA" in form["QUERY"]
        answer = requests.post(
            f"{server.url}/sync", form | ({"RESPONSEFORMAT": "votable/td"} if is_listing else {}), timeout=60
        )
        body = answer.content
        for theirs, ours in state.names.items() if is_listing else ():
            body = body.replace(f"<TD>{ours}</TD>".encode(), f'<TD>"{theirs}"</TD>'.encode())
        return request.send(body, answer.status_code)

    with serving(forward) as proxy, contextlib.ExitStack() as stack:
        settings = {
            "gaia_url": server.url,
            "ps1_url": proxy,
            "vizier_url": proxy,
            "irsa_url": proxy,
            "backoff": 0.01,
        }
        for key, value in settings.items():
            stack.enter_context(mc.conf.set_temp(key, value))
        yield state


def assert_same_photometry(out, sextans):
    clear = (texts(out["ambiguous_in"]) == "") & (texts(out["shared_in"]) == "")
    assert clear.mean() > 0.9
    ours, theirs = (probabilities(mc.classify(table[clear], "massive-paper")) for table in (out, sextans))
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    for ours, theirs in (("ps1_g_mag", "gMag"), ("ps1_y_mag_err", "yMagErr"), ("irac2_mag", "4.5Mag")):
        if ours in out.colnames:
            is_given = ~np.isnan(numbers(out[ours], ours)) & clear
            assert is_given.sum() > 300
            np.testing.assert_allclose(out[ours][is_given], sextans[theirs][is_given])


def test_the_galaxy_gets_the_photometry_of_the_ready_made_table(archives, sextans, tmp_path):
    assert run("galaxy", "Sextans A", "-o", tmp_path / "out.fits", "--foreground-plot", tmp_path / "fit.png") == 0
    out = mc.read_table(tmp_path / "out.fits")
    out.sort("spitzer_id")
    sextans.sort("ID")
    assert cells(out["spitzer_id"]) == cells(sextans["ID"])

    ps1 = archives.tables["ps1_dr2.mean_object"]
    ps1 = ps1[ps1["nDetections"] >= 2]
    theirs, mine, *_ = SkyCoord(sextans["RA"], sextans["Dec"], unit="deg").search_around_sky(
        SkyCoord(ps1["raMean"], ps1["decMean"]), 1 * u.arcsec
    )
    ambiguous, shared = np.unique(mine[np.bincount(mine)[mine] > 1]), np.unique(mine[np.bincount(theirs)[theirs] > 1])
    assert [k for k, noted in enumerate(cells(out["ambiguous_in"])) if "ps1" in (noted or "")] == ambiguous.tolist()
    assert [k for k, noted in enumerate(cells(out["shared_in"])) if "ps1" in (noted or "")] == shared.tolist()
    assert out["ps1_z_mag"].mask[ambiguous].all()
    assert not out["mc_reliable"][ambiguous].any()
    assert_same_photometry(out, sextans)
    assert set(cells(out["gaia_id"])) <= set(cells(sextans["Gaia_DR3_id"]))
    record = json.loads(out.meta["MC_FETCH"])
    assert {"J/ApJS/216/10/table2", "ps1_dr2.mean_object", "gaiadr3.gaia_source"} <= {one["table"] for one in record}
    assert {asked["route"] for asked in record} == {"TAP"}
    assert all(asked["queries"] and re.match(r"20\d\d-", asked["date"]) for asked in record)
    assert record[0]["rows"] > ROW_LIMIT
    assert (tmp_path / "fit.png").stat().st_size > 10_000


def test_a_run_that_dies_resumes_and_then_needs_no_server(archives, tmp_path, capsys):
    command = "galaxy", "sex a", "--gaia", "none", "--twomass", "none", "-o", tmp_path / "out.vot"
    archives.lifetime = 4
    assert run(*command) == 1
    assert "TAPVizieR (http://127.0.0.1" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    archives.lifetime = np.inf
    assert run(*command) == 0
    assert len(set(archives.queries)) == len(archives.queries)
    first, archives.lifetime = (tmp_path / "out.vot").read_bytes(), 0
    assert run(*command, "--overwrite") == 0
    assert (tmp_path / "out.vot").read_bytes() == first


def test_scattered_positions_take_few_small_queries(archives):
    table = Table({"name": np.arange(121), "where": SkyCoord([*FAR["ra"], 10], [*FAR["dec"], -70], unit="deg")})
    out = table.massclass.fetch_photometry(spitzer=False, twomass=False, wise=False)
    assert out["name"].tolist() == list(range(121))
    assert cells(out["ps1_r_mag"]) == [15] * 120 + [None]
    assert cells(out["gaia_id"])[7] == 2**62 + 1
    assert mc.classify(out)["mc_foreground"].filled(False).nonzero()[0].tolist() == [7]
    # There is no XMatch here, so IRSA takes a query for each position.
    out = out[8:11].massclass.fetch_photometry()
    np.testing.assert_allclose(out["irac1_mag"], 15)
    np.testing.assert_allclose(out["irac2_mag_err"], 0.010857, rtol=1e-4)
    assert cells(out["twomass_id"])[1] == cells(out["wise_id"])[1] == "J2"
    assert len(archives.queries) <= 20
    assert max(map(float, re.findall(r",([\d.]+)\)\)", " ".join(archives.queries)))) < 0.001


def test_fetch_keeps_what_the_table_has(archives, sextans, tmp_path):
    rows = mc.classify(sextans, "massive-paper")
    rows = rows[rows["mc_reliable"]]
    ra, dec = zip(
        *map(str.split, SkyCoord(rows["RA"], rows["Dec"], unit="deg").to_string("hmsdms", sep=":")), strict=True
    )
    mc.write_table(
        Table({"RA": ra, "Dec": dec, "type": rows["mc_class"], "rmag": rows["rMag"] + 0.001}), tmp_path / "in.csv"
    )
    assert run("classify", tmp_path / "in.csv", "--fetch", "--gaia", "none", "-o", tmp_path / "out.csv") == 0
    out = mc.read_table(tmp_path / "out.csv")
    assert [out.massclass.bands[band].column for band in "gri"] == ["ps1_g_mag", "rmag", "ps1_i_mag"]
    assert cells(out["type"]) == cells(rows["mc_class"])
    assert out["irac1_mag"].count() > 0.8 * len(out)


def test_own_tables_stand_in_for_the_archives(archives, sextans):
    tables = archives.tables
    out = mc.classify_galaxy(
        "Sextans A",
        spitzer=tables["vizier.sources"],
        ps1=tables["ps1_dr2.mean_object"],
        gaia=tables["gaiadr3.gaia_source"],
    )
    assert_same_photometry(out, sextans)
    assert archives.queries == []


def test_the_foreground_plot_reads_an_own_table_in_the_stated_units(archives, tmp_path):
    gaia = archives.tables["gaiadr3.gaia_source"].copy()
    gaia["pmra"].unit = "km / s"
    mc.write_table(gaia, tmp_path / "gaia.fits")
    own = ("--gaia", tmp_path / "gaia.fits", "--unit", "pmra=mas/yr")
    assert run("galaxy", "Sextans A", *own, "-o", tmp_path / "out.fits", "--foreground-plot", tmp_path / "fit") == 0
    assert (tmp_path / "fit").read_bytes().startswith(b"\x89PNG")


def test_a_centre_and_radius(archives, sextans):
    centre = SkyCoord(152.76, -4.70, unit="deg")
    out = mc.classify_galaxy("10:11:02.4 -04:42:00", "40arcsec", gaia=False)
    assert len(out) == np.sum(SkyCoord(sextans["RA"], sextans["Dec"], unit="deg").separation(centre) <= 40 * u.arcsec)


def test_a_bad_query_is_told_from_a_failed_service(archives):
    for key in ("ps1_table", "gaia_table"):
        with mc.conf.set_temp(key, "no.such_table"), pytest.raises(mc.QueryError, match="refused a query"):
            mc.fetch_photometry(FAR[:1])


def test_own_rows_beyond_the_field_get_gaia_too(archives):
    own = FAR[6:8]
    own["irac1"] = 15.0
    assert cells(mc.classify_galaxy("Sextans A", spitzer=own)["mc_foreground"]) == [None, True]


def test_the_examples_of_the_manual(archives, sextans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mc.write_table(sextans["RA", "Dec"][:50], "positions.csv")
    mc.write_table(archives.tables["ps1_dr2.mean_object"], "my-optical.fits")
    mc.write_table(archives.tables["gaiadr3.gaia_source"], "gaia-cone.fits")
    assert run_examples("galaxy.md") >= 5
    assert len(mc.read_table("sextans-a.fits")) == len(sextans)


def test_the_bridge_completes_bare_positions(archives, tmp_path):
    with python_hub(), Peer() as peer, mc.Bridge(fetch=True):
        assert peer.send(FAR[:4], tmp_path)["samp.status"] == "samp.ok"
        assert min(peer.table(0)["mc_n_bands"]) >= 7
