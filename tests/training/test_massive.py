"""The rebuilding of the bundled massive, on a small grid."""

from importlib.util import find_spec

import numpy as np

import astro_massclass as mc
from astro_massclass.training.massive.constants import stated_constants
from astro_massclass.values import texts

from ..prerequisites import ROOT, need, real


def test_the_bundled_model_has_the_constants_of_the_table():
    assert stated_constants().items() <= mc.load_model("massive").card["constants"].items()


def test_a_small_rebuild_agrees_with_the_bundled_model(field, tmp_path):
    for library in ("sedpy", "speclite", "pyphot", "dust_extinction"):
        need(find_spec(library), "the extra 'rebuild'")
    from astro_massclass.training.massive.fit import MassiveSettings, fit_massive, prepare

    small = MassiveSettings(n_simulated=150, n_real=150, n_copies=60_000, n_epochs=8, hidden_layer_sizes=(48, 32))
    fit_massive(prepare(real("spectra").parent, small), small).save(tmp_path / "small")
    rebuilt, bundled = mc.load_model(tmp_path / "small"), mc.load_model("massive")
    assert rebuilt.card["constants"] == bundled.card["constants"]
    assert set(rebuilt.arrays) == set(bundled.arrays)
    ours, theirs = (mc.classify(field, model, distance="0.8Mpc", quiet=True) for model in (rebuilt, bundled))
    assert np.mean((texts(ours["mc_class"]) == texts(theirs["mc_class"]))[theirs["mc_reliable"]]) > 0.9


def test_the_manual_lists_the_bundled_constants():
    page = (ROOT / "docs" / "method.md").read_text("utf-8")
    for name, entry in mc.load_model("massive").card["constants"].items():
        assert f"| `{name}` | {entry['value']:g} |" in page
