import pytest
from astropy.table import Table

import astro_massclass as mc
from astro_massclass.training.labels import read_labels
from astro_massclass.training.recipes import RECIPES


def test_grades_are_no_spectral_types():
    classes, y = read_labels(Table({"grade": ["B", "A", "C"]}), "grade", RECIPES["massive"], None)
    assert (classes, y.tolist()) == (("A", "B", "C"), [1, 0, 2])


@pytest.mark.parametrize("classes", [["rsg", "B[e]", "HII"], "RSG, BeBR, NEB"])
def test_classes_are_named_as_everywhere_else(field, classes):
    assert mc.Study(field, "simulated_as", classes=classes, quiet=True).sample.classes == ("RSG", "BeBR", "NEB")


def test_a_misspelt_class_is_not_dropped_in_silence(field):
    with pytest.raises(mc.ColumnError, match="YGS, which is neither"):
        mc.train(field, "simulated_as", classes=["RSG", "BSG", "YGS"])


@pytest.mark.parametrize(
    ("function", "options"),
    [("train", {}), ("train", {"start_from": "massive"}), ("evaluate", {"model": "massive"}), ("Study", {})],
)
def test_what_is_no_table_gets_a_message(field, function, options):
    for wrong in (field[:5].to_pandas(), "stars.csv"):
        with pytest.raises(mc.MassclassError, match="from_pandas"):
            getattr(mc, function)(wrong, "simulated_as", **options)
