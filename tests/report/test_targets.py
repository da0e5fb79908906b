import astropy.units as u
import numpy as np
import pytest

import astro_massclass as mc

from ..helpers import run


@pytest.fixture
def result(field):
    return mc.classify(field, distance="0.8Mpc")


def test_summary(result):
    summary = result.massclass.summary()
    (row,) = summary[summary["class"] == "RSG"]
    chosen = result[(result["mc_class"] == "RSG") & result["mc_reliable"]]
    assert (summary["rows"].sum(), row["reliable"]) == (len(result), len(chosen))
    assert summary.meta["flags"]["low_probability"] == sum("low_probability" in flags for flags in result["mc_flags"])


def test_an_unclassified_table_is_said_to_be(field):
    with pytest.raises(mc.ColumnError, match="not classified"):
        field.massclass.summary()


def test_targets_are_reliable_bright_and_ranked(result):
    targets = result.massclass.targets("rsg,YSG", 19.0, "i")
    expected = result[
        result["mc_reliable"] & np.isin(result["mc_class"], ["RSG", "YSG"]) & (result["imag"] <= 19).filled(False)
    ]
    assert sorted(targets["id"]) == sorted(expected["id"])
    assert (np.diff(targets["target_prob"]) <= 0).all()
    assert targets.meta["MC_EXPEC"] == pytest.approx(np.sum(expected["mc_p_RSG"] + expected["mc_p_YSG"]))
    assert len(result.massclass.targets("RSG", n=3)) == 3


def test_uncertain_targets_come_only_on_request_and_never_with_other_flags(result):
    wider = result.massclass.targets("YSG", min_probability=0.3)
    assert len(wider) > len(result.massclass.targets("YSG"))
    assert set(wider["mc_flags"]) == {"", "low_probability"}
    with pytest.raises(mc.MassclassError, match="The table's are BSG"):
        result.massclass.targets("AGB")


def test_regions(result, tmp_path):
    mc.write_table(result, tmp_path / "in.csv")
    assert run("targets", tmp_path / "in.csv", "--class", "RSG", "-n", 2, "-o", tmp_path / "t.reg") == 0
    best = result.massclass.targets("RSG")[0]
    lines = (tmp_path / "t.reg").read_text().splitlines()
    assert lines[2:4] == ["icrs", f'circle({best["ra"]:.7f},{best["dec"]:.7f},2") # color=#D55E00 text={{1 RSG}}']
    assert len(lines) == 5


def test_a_magnitude_limit_keeps_its_unit(field):
    out = mc.classify(field)
    plain = out.massclass.targets("RSG", 16.5, "3.6")
    assert 0 < len(plain) < len(out.massclass.targets("RSG"))
    assert len(out.massclass.targets("RSG", (280.9 * 10**-6.6 * u.Jy).to(u.ABmag), "irac1")) == len(plain)
