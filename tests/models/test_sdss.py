import numpy as np
import pytest
from astropy import units as u
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc

from ..helpers import assert_same_answers, probabilities, run
from ..prerequisites import real

# Made-up, typical magnitudes.
F_STAR = (17.9, 16.8, 16.42, 16.28, 16.24)
RED_GALAXY = (21.9, 19.75, 18.1, 17.55, 17.15)
QUASAR = (19.2, 19.1, 18.9, 18.85, 18.9)
SOURCES = (F_STAR, RED_GALAXY, QUASAR)


def sources(*rows, form="{}", **columns):
    table = Table(np.array(rows or SOURCES), names=[form.format(band) for band in "ugriz"])
    for name, values in columns.items():
        table[name] = values
    return table


def star_prob(table, **options):
    return np.asarray(mc.classify(table, "sdss", **options)["mc_star_prob"])


def test_colours_tell_stars_from_galaxies_and_quasars():
    out = mc.classify(sources())
    assert out["mc_star_prob"][0] > 0.95
    assert out["mc_star_prob"][1:].max() < 0.1
    assert out["mc_reliable"].tolist() == [True, False, False]
    assert ["not_star" in flags for flags in out["mc_flags"]] == [False, True, True]


def test_a_row_without_a_class_has_no_star_probability():
    out = mc.classify(sources(F_STAR, (17, 16, -9999, -9999, -9999), type="GALAXY"))
    assert out["mc_star_prob"].mask.tolist() == [False, True]
    assert out["mc_flags"][1] == "too_few_bands"


@pytest.mark.parametrize(
    "columns",
    [
        {"type": "GALAXY"},
        {"Type": 3},
        {"objc_type": "3"},
        {"class": " qso"},
        {"CLASS": b"GALAXY"},
        {"class": 6, "spCl": "QSO"},
        {"class": "STAR", "type": "GALAXY"},
        {"probPSF": 0},
        {"psfMag_r": 17.0},
        {"PSFMAG": [np.add(F_STAR, 0.5)]},
        {"redshift": 0.05},
        {"redshift": 1.5, "z_spec": 1.5},
    ],
    ids=str,
)
def test_the_table_can_show_that_a_source_is_no_star(columns):
    out = mc.classify(sources(F_STAR, **columns))
    assert out["mc_star_prob"][0] == 0
    assert out["mc_flags"][0] == "not_star"


def test_a_plain_z_can_be_the_redshift():
    table = sources(F_STAR, F_STAR, form="modelMag_{}", z=[0.3, 1e-4])
    assert mc.classify(table)["mc_reliable"].tolist() == [False, True]
    table = sources(F_STAR, F_STAR, z=[0.3, 1e-4])
    assert (star_prob(table) > 0.9).tolist() == [False, True]


@pytest.mark.parametrize(
    "columns",
    [
        {"type": ["", "UNKNOWN", "RR Lyrae"]},
        {"type": MaskedColumn([3, 3, 6], mask=True)},
        {"type": [0, 1, 9]},
        {"class": ["F5", "nan", "2"]},
        {"probPSF": [-9999, np.nan, 7]},
        {"psfMag_r": [-9999, 99.99, np.nan]},
        {"psfMag_r": [row[2] for row in SOURCES]},
        {"redshift": [-9999, 0, 99]},
        {"redshift": ["unknown", "", "?"]},
        {"redshift": [3, 3, 3] * u.km / u.s},
    ],
    ids=lambda columns: repr(columns)[:40],
)
def test_blank_and_foreign_values_say_nothing(columns):
    np.testing.assert_array_equal(star_prob(sources(**columns)), star_prob(sources()))


def test_reddening_is_no_sign_of_a_galaxy():
    table = sources(F_STAR, form="dered_{}", psfMag_r=F_STAR[2] + 0.4)
    assert star_prob(table, columns={band: f"dered_{band}" for band in "ugriz"})[0] > 0.9


@pytest.mark.parametrize(
    "columns",
    [{"type": 6}, {"type": "STAR"}, {"probPSF": 1}, {"psfMag_r": [row[2] + 0.02 for row in SOURCES]}],
    ids=str,
)
def test_a_point_source_is_no_galaxy_but_may_be_a_quasar(columns):
    alone, shown = star_prob(sources()), star_prob(sources(**columns))
    assert shown[1] > 5 * alone[1]
    assert shown[2] < 0.1


def test_known_stars_are_not_doubted_and_keep_their_classes():
    alone, told = mc.classify(sources()), mc.classify(sources(type="GALAXY"), all_stars=True)
    assert told["mc_star_prob"].tolist() == [1, 1, 1]
    assert not any("not_star" in flags for flags in told["mc_flags"])
    np.testing.assert_array_equal(probabilities(alone), probabilities(told))
    assert_same_answers(mc.classify(sources(**{"class": "STAR"})), told)


def test_evidence_can_be_named_and_is_read_from_frames_and_files(tmp_path):
    table = sources(F_STAR, F_STAR, shape=["GALAXY", ""])
    first = mc.classify(table, columns={"type": "shape"})
    assert first["mc_reliable"].tolist() == mc.classify(first)["mc_reliable"].tolist() == [False, True]
    table.rename_column("shape", "type")
    table.write(tmp_path / "in.csv")
    for options, expected in (((), [False, True]), (("--all-stars",), [True, True])):
        assert run("classify", tmp_path / "in.csv", "-o", tmp_path / "out.fits", "--overwrite", *options) == 0
        assert mc.read_table(tmp_path / "out.fits")["mc_reliable"].tolist() == expected
    pytest.importorskip("pandas")
    assert mc.classify(table.to_pandas())["mc_reliable"].tolist() == [False, True]


def test_all_stars_is_refused_for_massive_stars(field):
    with pytest.raises(mc.MassclassError, match="priors"):
        mc.classify(field, all_stars=True)


@given(
    st.lists(
        st.tuples(
            st.sampled_from(SOURCES),
            st.sampled_from(["", "STAR", "GALAXY", "6", "3", "blob"]),
            st.sampled_from(["", "0.0001", "2.1", "n/a", "high"]),
        ),
        min_size=2,
        max_size=5,
    )
)
def test_a_row_depends_on_itself_alone(rows):
    mags, types, redshifts = zip(*rows, strict=True)
    table = sources(*mags, type=types, redshift=redshifts)
    assert star_prob(table)[0] == pytest.approx(star_prob(table[:1])[0], abs=1e-7)


@pytest.mark.parametrize("priors", [None, "uniform", {"O": 0.999}, {"B": 0.999}], ids=str)
def test_hot_colours_give_no_reliable_o_or_b(priors):
    rng = np.random.default_rng(0)
    colours = rng.uniform([-0.5, -0.6, -0.45, -0.45], [0.6, 0.1, 0, 0], (500, 4))
    mags = rng.uniform(15, 20, (500, 1)) - np.column_stack([np.zeros(500), colours.cumsum(axis=1)])
    out = mc.classify(sources(*mags), priors=priors, all_stars=True)
    is_hot = np.isin(out["mc_class"], ["O", "B"])
    assert (is_hot & (out["mc_prob"] > 0.75)).any()
    assert not out["mc_reliable"][is_hot].any()
    assert "subdwarfs" in mc.load_model("sdss").card["notes"][0]


def test_a_model_of_ones_own_has_the_same_guards(tmp_path):
    rng = np.random.default_rng(0)
    hot = (17.0, 17.1, 17.45, 17.75, 18.0)
    table = sources(*rng.normal([F_STAR, hot] * 100, 0.03), subClass=["F5", "OB"] * 100)
    del table["z"]
    mc.train(table, "subClass", "sdss", n_networks=2, n_rounds=3, n_copies=3000).save(tmp_path / "own")
    out = mc.classify(sources(F_STAR, hot, RED_GALAXY), tmp_path / "own")
    assert out["mc_flags"].tolist()[:2] == ["", "subdwarf"]
    assert out["mc_star_prob"][2] < 0.5


@pytest.mark.parametrize("name", ["legacy", "dr17"])
def test_few_real_galaxies_and_quasars_are_reliable(name):
    """These trained the model, so this guards the wiring; `python -m benchmarks sdss-kinds` measures."""
    table = mc.read_table(real(f"sdss/all_kinds_{name}.csv"))[:10_000]
    reliable = mc.classify(table["u", "g", "r", "i", "z"])["mc_reliable"]
    assert reliable[table["class"] == "GALAXY"].mean() < 0.03
    assert reliable[table["class"] == "QSO"].mean() < 0.03
    assert reliable[table["class"] == "STAR"].mean() > 0.45
    assert not mc.classify(table)["mc_reliable"][table["class"] != "STAR"].any()


@pytest.mark.parametrize(
    "columns", [{"specClass": [2, 1]}, {"specClass": [4, 6]}, {"z1": [1.2, 1e-4]}, {"class_x": ["QSO", "STAR"]}]
)
def test_the_evidence_of_old_releases_and_of_joins(columns):
    table = Table({band: [value] * 2 for band, value in zip("ugriz", (19.1, 18.0, 17.6, 17.45, 17.4), strict=True)})
    table.update(columns)
    assert mc.classify(table, quiet=True)["mc_star_prob"].tolist() == pytest.approx([0, 1], abs=1e-3)
