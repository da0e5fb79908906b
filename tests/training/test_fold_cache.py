"""The benchmarks' cached folds must not outlive anything that decided them."""

import tomllib

import pytest

from benchmarks import folds

from ..prerequisites import ROOT

DECIDING = [
    "package/training/massive/constants.ecsv",
    "package/models/massive/likelihood.py",
    "package/archives/client.py",
    "package/sky/report/table.ecsv",
    "data/report/stars.csv",
]
OTHERS = ["package/cli/main.py", "package/models/bundled/massive.mcmodel", "package/sky/__pycache__/dust.pyc"]


@pytest.fixture
def key(tmp_path):
    for name in (*DECIDING, *OTHERS):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("before")
    return lambda: folds.cache_key(tmp_path / "package", tmp_path / "data")


@pytest.mark.parametrize("name", [*DECIDING, *OTHERS])
def test_the_key_follows_the_files_that_training_can_read(key, tmp_path, name):
    before = key()
    (tmp_path / name).write_text("after")
    assert (key() != before) == (name in DECIDING)


def test_the_key_follows_the_name_of_a_file(key, tmp_path):
    before = key()
    (tmp_path / "data/report/stars.csv").rename(tmp_path / "data/report/stars-2.csv")
    assert key() != before


def test_the_key_follows_data_in_a_linked_folder(key, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "data/spectra").symlink_to(tmp_path / "elsewhere")
    before = key()
    (tmp_path / "elsewhere/vega.dat").write_text("new")
    assert key() != before


def test_the_key_follows_the_version_of_any_library(key, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "curves.dist-info").mkdir()
    keys = set()
    for version in ("1.0", "1.1"):
        (tmp_path / "curves.dist-info/METADATA").write_text(f"Name: curves\nVersion: {version}\n")
        keys.add(key())
    assert len(keys) == 2


def test_training_may_import_nothing_that_the_key_leaves_out():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    layers = contracts[0]["layers"]
    assert set(folds.DOWNSTREAM) <= set(layers[: layers.index("training : evaluation")])


def test_a_chosen_folder_does_not_bypass_the_key(tmp_path, monkeypatch):
    monkeypatch.setenv("MASSCLASS_FOLDS", str(tmp_path / "kept"))
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "stars.csv").write_text(name)
    first, second = (folds.cache_folder(tmp_path / name) for name in "ab")
    assert first != second
    assert first.parent == second.parent == tmp_path / "kept"
