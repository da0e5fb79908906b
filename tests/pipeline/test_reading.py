"""What `classify` makes of a table as a whole: its system, its model, its host, and advice that can be followed."""

import json
import re
import shlex
import zipfile

import numpy as np
import pytest
from astropy.table import Table, vstack

import astro_massclass as mc
from astro_massclass.cli.main import main
from astro_massclass.models.load import BUNDLED, BUNDLED_FOLDER
from astro_massclass.models.reading import Options
from astro_massclass.pipeline.classifier import Classifier
from astro_massclass.values import texts

from ..photometry.test_quality import table_of
from ..prerequisites import real

IN_LMC = "ra dec umag gmag rmag imag zmag;80.91 -69.31 14.1 14.2 14.5 14.8 15.0;81.12 -69.02 17.5 15.3 13.7 13 12.6"
TO_AB = {"J": 0.89, "H": 1.36, "K": 1.83}


def supergiants(n, in_ab):
    """Simulated red and yellow supergiants of the LMC, in JHK."""
    rng = np.random.default_rng(0)
    k, warmth = rng.uniform(8, 10, n), rng.uniform(0.4, 1, n)
    table = Table({"J": k + 1.1 * warmth, "H": k + 0.3 * warmth + rng.normal(0, 0.02, n), "K": k})
    for name, offset in TO_AB.items():
        table[name] += offset * in_ab
    return table


def test_jhk_in_ab_is_refused_wherever_its_rows_lie(tmp_path):
    blank = Table({name: np.full(35_000, np.nan) for name in TO_AB})
    table = vstack([blank, supergiants(60, in_ab=True)])
    table.write(tmp_path / "ab.fits")
    for classify in (
        lambda: mc.classify(table, distance="LMC"),
        lambda: mc.classify(table[::-1].to_pandas(), distance="LMC"),
        lambda: mc.classify_file(tmp_path / "ab.fits", tmp_path / "out.fits", distance="LMC"),
    ):
        with pytest.raises(mc.ColumnError, match=r"look like AB.*--system 2mass=ab"):
            classify()
    assert not (tmp_path / "out.fits").exists()


def test_the_verdict_is_the_same_in_any_order_and_chunks():
    table = vstack([supergiants(300, in_ab=False), supergiants(300, in_ab=True)])
    samples = []
    for order, size in ((np.arange(600), 600), (np.random.default_rng(1).permutation(600), 170)):
        step = Classifier(table, "auto", Options(distance="LMC"))
        for start in range(0, 600, size):
            step.results(table[order[start : start + size]])
        samples.append(step._system_check._suspicions[0].sample[1].mag)
    np.testing.assert_array_equal(*samples)


def test_a_few_rows_in_ab_are_never_reliable(caplog):
    assert not mc.classify(supergiants(5, in_ab=True), distance="LMC")["mc_reliable"].any()
    assert "look like AB" in caplog.text
    caplog.clear()
    mc.classify(supergiants(5, in_ab=False), distance="LMC")
    assert "look like AB" not in caplog.text


def test_real_jhk_passes_in_vega_and_not_in_ab():
    table = mc.read_table(real("fields/ic1613_jhk.csv"))[::10]
    assert mc.classify(table, quiet=True)["mc_n_bands"].max() == 3
    for name, offset in TO_AB.items():
        table[name] += offset
    with pytest.raises(mc.ColumnError, match="look like AB"):
        mc.classify(table)


def test_sloan_bands_in_a_galaxy_get_massive(tmp_path):
    table = table_of(IN_LMC)
    table.write(tmp_path / "lmc.csv")
    mc.classify_file(tmp_path / "lmc.csv", tmp_path / "out.ecsv", quiet=True)
    results = mc.classify(table).meta, mc.classify(table.to_pandas()).attrs, mc.read_table(tmp_path / "out.ecsv").meta
    assert [meta["MC_MODEL"] for meta in results] == ["massive"] * 3
    assert all("in_galaxy" in flags for flags in texts(mc.classify(table, "sdss")["mc_flags"]))
    table["dec"] = 20
    elsewhere = mc.classify(table)
    assert (elsewhere.meta["MC_MODEL"], "in_galaxy" in str(elsewhere["mc_flags"])) == ("sdss", False)


def test_rows_far_from_the_named_host_are_warned_of(caplog):
    mc.classify(table_of(IN_LMC), distance="LMC")
    assert "rows lie" not in caplog.text
    mc.classify(table_of(IN_LMC), distance="M33")
    assert "2 of 2 rows lie in LMC" in caplog.text


def test_a_bad_source_keeps_its_class_and_is_not_reliable():
    out = mc.classify(table_of("F475W_VEGA F814W_VEGA OBJECT_TYPE;20.9 17.55 1;20.9 17.55 4"), distance="M33")
    assert out["mc_class"][0] == out["mc_class"][1]
    assert ["bad_source" in flags for flags in texts(out["mc_flags"])] == [False, True]
    assert not out["mc_reliable"][1]


@pytest.mark.parametrize(
    "table",
    [
        "F475W_1 F475W_2 F814W_1 F814W_2 [3.6]_1 [3.6]_2;20.9 20.9 17.5 17.5 14 14",
        "Vmag Imag pmra_1 pmra_2 e_pmra_1 e_pmra_2 ruwe_1 ruwe_2 Bmag_1 Bmag_2;19 17 0 0 1 1 1 1 21 21",
        "u g r i z y;22 20.3 18.9 17.9 17.5 17.3",
        ";".join(["Vmag Imag", *(f"{100 + k} 17" for k in range(20))]),
        ";".join(["J H K", *(" ".join(map(str, row)) for row in supergiants(30, in_ab=True))]),
    ],
    ids=["joined", "astrometry", "survey", "fluxes", "system"],
)
def test_the_first_advice_of_a_refusal_works(table, tmp_path, capsys):
    table_of(table).write(tmp_path / "in.csv")
    command = ["classify", str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.csv"), "--distance", "LMC"]
    assert main(command) == 1
    message = capsys.readouterr().err.rpartition("massclass: ")[2]
    advice = re.findall(r"(?<! or )--(?:column|survey|unit|system) (?:'[^']+'|[\w.=]*\w)", message)
    command += shlex.split(" ".join(dict.fromkeys(one for one in advice if not one.endswith("system ab"))))
    assert not main(command)


@pytest.mark.parametrize("name", BUNDLED)
@pytest.mark.parametrize("key", ["extragalactic", "uses_distance", "classes", "training.ebv"])
def test_a_model_file_with_a_missing_key(name, key, tmp_path):
    with zipfile.ZipFile(BUNDLED_FOLDER / f"{name}.mcmodel") as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        card = json.loads(old.read("card.json"))
        part, _, inner = key.rpartition(".")
        del (card[part] if part else card)[inner]
        for member in old.namelist():
            new.writestr(member, json.dumps(card) if member == "card.json" else old.read(member))
    with pytest.raises(mc.ModelFileError, match=key):
        mc.load_model(tmp_path / "m")


def test_the_host_that_the_positions_gave_is_named(sextans, caplog):
    mc.classify(sextans)
    assert "2,848 in Sextans A at 1.41 Mpc" in caplog.text
