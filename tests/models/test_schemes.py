import collections

import pytest
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.models.schemes import CLASSES, MASSIVE_STARS, SDSS_CLASSES, paper_class_from_sdss_subclass

from ..prerequisites import real

TYPES = {
    "BSG": ["B2Ib-B5I", "O7.5 III((f))", "A9I/F0I", "OB", "mid-late O", "B0.5 Ia+Neb", "ON9.7 Ia+", "bsg"],
    "YSG": ["F8-G0 I", "G", "YSG"],
    "RSG": ["K1-3 I", "M2.5 I", "K5-M0 I", "RSG.", "\uff32\uff33\uff27"],
    "BeBR": ["sgB[e]", "B[e]"],
    "LBV": ["LBV"],
    "WR": ["WN7+Neb", "WC4+O6", "O6+WN3", "Ofpe/WN9"],
    "GAL": ["QSO", "AGN", "Galaxy"],
    None: ["cLBV", "", None, 3.5, "Star", "B2:", "WN7:+Neb"],
}


@pytest.mark.parametrize(("expected", "text"), [(name, text) for name, texts in TYPES.items() for text in texts])
def test_spectral_types(expected, text):
    assert mc.class_from_spectral_type(text) == expected


def test_the_lmc_catalogue_is_nearly_all_understood():
    table = mc.read_table(real("massive/lmc_bonanos2009/table3.dat"))
    counts = collections.Counter(map(mc.class_from_spectral_type, table["Class"]))
    assert counts[None] < 0.08 * len(table)
    assert set(counts) == {*MASSIVE_STARS, None}


@pytest.mark.parametrize(
    ("text", "ours", "papers"),
    [
        ("CalciumWD", "WD", None), ("CarbonWD", "WD", "C"), ("WDmagnetic", "WD", None), ("Carbon_lines", "C", "C"),
        ("CV", "CV", "C"), ("sdF3 (140283)", "F", "F"), ("OB", "O", None), ("A0p", "A", "A"), ("L5.5", "L", None),
        ("M2V", "M", "M"), ("BROADLINE", None, None), ("STARFORMING", None, None), ("AGN", None, None),
    ],
)  # fmt: skip
def test_sdss_subclasses(text, ours, papers):
    assert (mc.class_from_sdss_subclass(text), paper_class_from_sdss_subclass(text)) == (ours, papers)


def test_every_sdss_spelling_has_a_class():
    spellings = mc.read_table(real("sdss/subclass_spellings.csv"))["subclass"].tolist()
    assert len(spellings) == 167
    assert [text for text in spellings if mc.class_from_sdss_subclass(text) not in SDSS_CLASSES] == []


@given(st.text("OBAFGKMWNCcLV[e]:?+-/() I0123456789.", max_size=12))
def test_any_text_is_a_class_or_none(text):
    assert mc.class_from_spectral_type(text) in (*CLASSES, None)
    assert mc.class_from_sdss_subclass(text) in (*SDSS_CLASSES, None)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("M3 V, F8 V, K2III, G5IV, dM4, FG, foreground, K0-2V", "FG"), ("M4 III, AGB?, HII?", None),
        ("AGB, CAGB, O-AGB, carbon star, C5", "AGB"), ("HII, H II, PN, YSO3, OPN, HII/YSO3", "NEB"),
        ("M2 Iab, K5-M0 I, M3 II, M1 Ia + B2 V", "RSG"), ("O9 V, B0.5 III, A2 Ib", "BSG"),
    ],
)  # fmt: skip
def test_contaminants_are_no_supergiants(labels, expected):
    assert_all(labels, expected)


def assert_all(labels, expected):
    labels = labels.split(", ")
    assert {label: mc.class_from_spectral_type(label) for label in labels} == dict.fromkeys(labels, expected)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("M3.5Ve, M3e V, M3 Ve + DA, K0+ IIIb, G5 wl V, F9VFe-0.5, late K V, M0\u2013M2 V, M3_V, k4 iii", "FG"),
        ("K giant, M dwarf, G-type subgiant, A0V, A7 IV, dM4e, esdM3, DAZ", "FG"),
        ("M8 IIIe, mid-M III, M giant, A2 III, M dwarf?, not foreground", None),
        ("M2 Iab-Ib + B V, M2ep (VV Cep), K3 Ibvar, M3 Var, M supergiant, K5 + B2 V", "RSG"),
        ("O dwarf, B2 Ve, A0 II, O6f?p", "BSG"), ("F-G, G8II/III", "YSG"),
    ],
)  # fmt: skip
def test_the_luminosity_class_is_found_whatever_surrounds_it(labels, expected):
    assert_all(labels, expected)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("red supergiant, RSGs, s*r", "RSG"), ("Wolf-Rayet star, W-R", "WR"), ("O-rich AGB, O-PAGB, OH/IR", "AGB"),
        ("[WC9], HAeB[e], cPNB[e], O-PN", "NEB"), ("foreground galaxy, background QSO, Seyfert 1", "GAL"),
        ("RSG/AGB, AGB or RSG, YSG/FG, SymB[e], M31, O-rich, Fe star, MS", None),
    ],
)  # fmt: skip
def test_names_in_words_and_lookalikes(labels, expected):
    assert_all(labels, expected)
