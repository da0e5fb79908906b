"""What a file says about its columns arrives, and is written back."""

import json
import threading
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc

from ..helpers import assert_same_answers, cells

ALL = ["fits", "vot", "parquet", "csv", "tsv", "ecsv", "tbl", "tex", "mrt"]
ABOUT = "IRAC 3.6um magnitude, measured in an aperture of 3 arcsec and given in the AB system"


def test_viziers_text_export(tmp_path):
    (tmp_path / "asu.tsv").write_text(
        "#Table\tt:\n#Name: J/X/1\n#Column\tSeq\t(A5)\tNumber\t[ucd=meta.id]\n"
        f"#Column\tm\t(F6.3)\t{ABOUT}\t[ucd=phot.mag]\n\n"
        "Seq\tm\n \tmag\n---\t---\n12.10\t17.39\n"
    )
    table = mc.read_table(tmp_path / "asu.tsv")
    assert (table["m"].description, table["m"].meta["ucd"], table["m"].unit) == (ABOUT, "phot.mag", u.mag)
    assert (table["Seq"][0], table.meta["name"]) == ("12.10", "J/X/1")


def write_fits(path, kind, width, cards, data):
    sizes = {"BITPIX": 8, "NAXIS": 2, "NAXIS1": width, "NAXIS2": len(data) // width, "PCOUNT": 0, "GCOUNT": 1}
    header = fits.Header([("XTENSION", kind), *sizes.items()])
    for card in cards:
        header.append(card, useblanks=False, end=True)
    path.write_bytes((fits.PrimaryHDU().header.tostring() + header.tostring()).encode() + data.ljust(2880))
    return path


@pytest.mark.parametrize("is_ascii", [True, False])
def test_viziers_fits_exports(tmp_path, is_ascii):
    cards = [("TFIELDS", 1), ("CDS-CAT", "J/X"), ("CDS-NAME", "J/X/1")]
    cards += [("TBCOL1", 2, "UCD=phot.mag char:6")] if is_ascii else [("UCD__1", "phot.mag")]
    cards += [("TFORM1", "F6.3" if is_ascii else "D"), ("TTYPE1", "m", ABOUT[:36]), ("", ABOUT[36:]), ("TUNIT1", "mag")]
    data = b" 17.390" if is_ascii else np.array(17.39, ">f8").tobytes()
    table = mc.read_table(write_fits(tmp_path / "asu.fit", "TABLE" if is_ascii else "BINTABLE", len(data), cards, data))
    assert (table["m"].description, table["m"].meta["ucd"], table["m"].unit) == (ABOUT, "phot.mag", u.mag)
    assert (table["m"][0], table.meta["name"]) == (17.39, "J/X/1")


def test_the_null_words_of_ascii_fits(tmp_path):
    cards = [("TFIELDS", 5), ("TNULL2", "-99"), ("TNULL3", "NaN"), ("OBSERVER", "me")]
    for k, (name, form) in enumerate(
        {"rmag": "F6.2", "n": "I6", "imag": "F6.2", "zmag": "D6.1", "ymag": "F6.2"}.items()
    ):
        cards += [(f"TTYPE{k + 1}", name), (f"TFORM{k + 1}", form), (f"TBCOL{k + 1}", 6 * k + 1)]
    rows = b" 19.30     7 18.40 1.8D1 17.80" + b"   ---         NaN******      " + b" 19.30   -99 18.40 1.8D1 17.80"
    path = write_fits(tmp_path / "t.fits", "TABLE", 30, cards, rows)
    mc.classify_file(path, tmp_path / "out.fits", quiet=True)
    for table in (mc.read_table(path), Table.read(tmp_path / "out.fits")):
        assert [cells(table[name]) for name in ("rmag", "n", "zmag")] == [
            [19.3, None, 19.3],
            [7, None, None],
            [18, None, 18],
        ]
        assert (cells(table["imag"])[1], table.meta["OBSERVER"]) == (None, "me")


@pytest.mark.parametrize("form", ["ecsv", "mrt"])
def test_a_null_word_masks_a_number_but_no_name(tmp_path, form):
    Table({"name": ["null", "b"], "parallax": [0.25, 7.75]}).write(path := tmp_path / "t", format=f"ascii.{form}")
    head, _, tail = path.read_text().rpartition("7.75")
    path.write_text(f"{head}null{tail}")
    assert [cells(column) for column in mc.read_table(path).itercols()] == [["null", "b"], [0.25, None]]


@pytest.mark.parametrize("suffix", ALL)
@pytest.mark.parametrize(("frame", "equinox"), [("fk4", "B1950"), ("fk5", "J1975")])
def test_a_frame_survives_every_format(tmp_path, suffix, frame, equinox):
    where = SkyCoord([22.757], [30.404], unit="deg", frame=frame, equinox=equinox)
    Table({"pos": where}).write(tmp_path / "astropy.parquet")
    table = mc.read_table(tmp_path / "astropy.parquet") if suffix == "tbl" else Table({"pos": where})
    if suffix == "tbl":
        table.rename_columns(table.colnames, ["ra", "dec"])
    mc.write_table(table, tmp_path / f"t.{suffix}")
    back = mc.read_table(tmp_path / f"t.{suffix}")
    if suffix == "ecsv":
        assert back["pos"].separation(where).deg < 1e-9
    else:
        assert [(c[0], c.meta["frame"], c.meta["equinox"]) for c in back.itercols()] == [
            (22.757, frame, equinox),
            (30.404, frame, equinox),
        ]


def test_a_tables_frame_goes_to_the_positions_that_state_none(tmp_path):
    Table({name: [1.0] for name in ("RA", "DEC", "_RAJ2000", "rmag")}, meta={"EQUINOX": 1950.0}).write(
        tmp_path / "t.fits"
    )
    assert [column.meta.get("frame") for column in mc.read_table(tmp_path / "t.fits").itercols()] == [
        "fk4",
        "fk4",
        None,
        None,
    ]


@pytest.mark.parametrize("suffix", ALL)
def test_a_result_gives_the_same_classes_from_every_format(field, tmp_path, suffix):
    table = field["gmag", "rmag", "imag", "zmag", "ymag"][:40]
    table["irac1"] = field["[3.6]"][:40] + 2.79
    table["irac1"].description = ABOUT
    table["d"] = np.full(40, 780.0) * u.kpc
    where = SkyCoord(np.full(40, 23.46), np.full(40, 30.66), unit="deg").fk4
    for name, values in (("ra", where.ra.deg), ("dec", where.dec.deg)):
        table[name] = values * u.deg
        table[name].meta.update(frame="fk4", equinox="B1950")
    for distance in ("d", None):
        first = mc.classify(table, distance=distance, quiet=True)
        mc.write_table(first, path := tmp_path / f"t.{suffix}", overwrite=True)
        for _ in range(2):
            mc.classify_file(
                path, path := tmp_path / f"again-{path.name}", overwrite=True, distance=distance, quiet=True
            )
            assert_same_answers(mc.read_table(path), first)


@pytest.mark.parametrize("suffix", ["fits", "vot", "parquet", "ecsv", "tbl"])
@given(card=st.lists(st.text("ab '\"\\/&=é\n", max_size=300), max_size=70))
def test_long_json_survives(tmp_path, suffix, card):
    table = Table({"a": [1]}, meta={"MC_CARD": json.dumps(card), "comments": ["a note"]})
    mc.write_table(table, tmp_path / f"t.{suffix}", overwrite=True)
    back = mc.read_table(tmp_path / f"t.{suffix}")
    assert (json.loads(back.meta["MC_CARD"]), back.meta["comments"]) == (card, ["a note"])


def test_a_comment_goes_through_votable_to_fits(tmp_path):
    (path := tmp_path / "t.csv").write_text("#Table1\nrmag,imag\n19.3,18.4\n")
    for suffix in (".vot", ".fits"):
        mc.write_table(mc.read_table(path), path := path.with_suffix(suffix))
    assert list(fits.getheader(path, 1)["COMMENT"]) == ["Table1"]


@pytest.mark.parametrize("suffix", ALL)
def test_text_is_str(tmp_path, suffix):
    mc.write_table(Table({"class": [b"RSG", b"BSG"], "n": [1, 2]}), tmp_path / f"t.{suffix}")
    assert np.isin(mc.read_table(tmp_path / f"t.{suffix}")["class"], ["RSG"]).tolist() == [True, False]


@pytest.mark.parametrize("suffix", ["fits", "tbl", "mrt"])
def test_accents_are_refused_where_other_programs_would_garble_them(tmp_path, suffix):
    with pytest.raises(mc.TableFileError, match=r"^Column 'name' has .*beyond ASCII.* Write \.vot"):
        mc.write_table(Table({"name": ["Bé α"]}), tmp_path / f"t.{suffix}")


@pytest.mark.parametrize("kind", ["TABLE", "BINTABLE"])
def test_accents_pass_from_fits_to_fits(tmp_path, kind):
    name, is_ascii = "Bé α".encode(), kind == "TABLE"
    cards = [("TFIELDS", 2), ("TTYPE1", "name"), ("TFORM1", "A6" if is_ascii else "6A"), ("TTYPE2", "rmag")]
    cards += [("TFORM2", "F8.1"), ("TBCOL1", 1), ("TBCOL2", 7)] if is_ascii else [("TFORM2", "D")]
    row = name + (b"    19.5" if is_ascii else np.array(19.5, ">f8").tobytes())
    path = write_fits(tmp_path / "t.fits", kind, len(row), cards, row)
    mc.classify_file(path, tmp_path / "out.fits", model="massive", quiet=True)
    assert name in (tmp_path / "out.fits").read_bytes()
    assert mc.read_table(tmp_path / "out.fits")["name"][0] == "Bé α"


def test_fits_columns_without_a_name_a_width_or_a_name_of_their_own(tmp_path):
    forms = {1: "0A", 2: "I", 3: "1I", 4: "0J", 5: "D"}
    cards = [("TFIELDS", 5), *((f"TFORM{k}", form) for k, form in forms.items())]
    cards += [("TTYPE2", "n"), ("TTYPE3", "n"), ("TTYPE5", "rmag")]
    path = write_fits(tmp_path / "t.fits", "BINTABLE", 12, cards, b"\0\1\0\2" + np.array(19.5, ">f8").tobytes())
    mc.classify_file(path, path, model="massive", overwrite=True, quiet=True)
    found = {name: cells(column) for name, column in list(mc.read_table(path).columns.items())[:5]}
    assert found == {"col1": [None], "n": [1], "n_2": [2], "col4": [None], "rmag": [19.5]}


def test_astropys_registry(field, tmp_path):
    field.write(tmp_path / "t.dat", format="votable.massclass")
    assert cells(Table.read(tmp_path / "t.dat", format="votable")["gmag"]) == cells(field["gmag"])
    assert cells(Table.read(tmp_path / "t.dat", format="votable.massclass")["[3.6]"]) == cells(field["[3.6]"])


def test_threads_leave_the_warning_filters_alone(field, tmp_path):
    paths = [tmp_path / f"t.{suffix}" for suffix in ("fits", "vot", "ecsv", "parquet", "csv")]
    for path in paths:
        mc.write_table(field[:20], path)
    before, lengths = list(warnings.filters), []
    threads = [
        threading.Thread(target=lambda: lengths.extend(len(mc.read_table(p)) for p in paths * 4)) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (warnings.filters, lengths) == (before, [20] * 80)


def test_a_keyword_that_breaks_the_standard(tmp_path):
    Table({"rmag": [19.0]}, meta={"SEEING": 0.75}).write(path := tmp_path / "t.fits")
    path.write_bytes(path.read_bytes().replace(b"0.75", b" NAN"))
    assert mc.read_table(path).meta["SEEING"] == "NAN"


@pytest.mark.parametrize("kind", ["u1", "u2", "u4", "u8"])
def test_unsigned_integers_of_fits(tmp_path, kind):
    values = [0, 1, np.iinfo(kind).max // 2, np.iinfo(kind).max]
    Table({"n": np.array(values, kind)}).write(tmp_path / "t.fits")
    assert mc.read_table(tmp_path / "t.fits")["n"].tolist() == values


@pytest.mark.parametrize("kind", ["u2", "u4", "u8"])
@pytest.mark.parametrize("write", [lambda table, path: table.write(path), mc.write_table])
def test_the_nulls_of_unsigned_integers_of_fits(tmp_path, kind, write):
    middle = np.iinfo(kind).max // 2
    write(Table({"n": MaskedColumn([0, 1, middle], mask=[0, 1, 0], dtype=kind)}), tmp_path / "t.fits")
    assert mc.read_table(tmp_path / "t.fits")["n"].tolist() == [0, None, middle]


def test_an_unsigned_null_as_the_standard_states_it(tmp_path):
    column = fits.Column("n", "I", null=-32768, bzero=32768, array=np.array([0, 32768], "u2"))
    fits.BinTableHDU.from_columns([column]).writeto(tmp_path / "t.fits")
    assert mc.read_table(tmp_path / "t.fits")["n"].tolist() == [None, 32768]


@pytest.mark.parametrize("suffix", ["fits", "vot", "csv"])
def test_a_galactic_position_gives_the_same_distance_again(field, tmp_path, suffix):
    table = field["gmag", "rmag", "imag", "ymag"][:3]
    table["where"] = SkyCoord([23.46] * 3, [30.66] * 3, unit="deg").galactic
    mc.write_table(first := mc.classify(table, quiet=True), tmp_path / f"t.{suffix}")
    again = mc.classify(mc.read_table(tmp_path / f"t.{suffix}"), quiet=True)
    assert cells(again["mc_distmod"]) == pytest.approx([24.6] * 3, abs=0.1)
    assert_same_answers(again, first)


@pytest.mark.parametrize("suffix", ["csv", "tbl"])
def test_sdss_arrays_are_read_again_from_their_text(tmp_path, suffix):
    mags = np.array([[19.1, 18.0, 17.6, 17.45, 17.4], [21.9, 19.4, 18.0, np.nan, 16.7]])
    first = mc.classify(Table({"PSFMAG": mags, "PSFMAGERR": mags / 500}), quiet=True)
    mc.write_table(first, path := tmp_path / f"t.{suffix}")
    for _ in range(2):
        mc.classify_file(path, path, overwrite=True, quiet=True)
        assert_same_answers(mc.read_table(path), first)


VIZIER_TEXT = f"""#Table\tJ_X_1:
#Name: J/X/1
#---Details of Columns:
    Name          (a6)    Name (1) [ucd=meta.id]
    3.6mag (mag)  (F6.3)  ? {ABOUT} [ucd=phot.mag]
    pmRA (mas/yr) (F4.1)  Motion (in RA)
------ ------ ----
       3.6mag pmRA
Name   (mag)  (mas
------ ------ ----
M33 V1 17.390 -0.5
M33 V2         1.5

#END#
"""


def test_viziers_plain_text_export(tmp_path):
    (path := tmp_path / "asu.txt").write_text(VIZIER_TEXT)
    table = mc.read_table(path)
    assert [cells(column) for column in table.itercols()] == [["M33 V1", "M33 V2"], [17.39, None], [-0.5, 1.5]]
    assert [column.unit for column in table.itercols()] == [None, u.mag, u.mas / u.yr]
    assert (table.massclass.bands["irac1"].system, table["Name"].meta, table.meta["name"]) == (
        "ab",
        {"ucd": "meta.id"},
        "J/X/1",
    )
    path.write_text(VIZIER_TEXT * 2)
    with pytest.raises(mc.TableFileError, match="several tables"):
        mc.read_table(path)


def test_irsas_descriptions(tmp_path):
    (tmp_path / "t.tbl").write_text(f"\\ irac1 (mag)\n\\ ___ {ABOUT}\n| irac1|\n|double|\n  17.39\n")
    assert mc.read_table(tmp_path / "t.tbl")["irac1"].description == ABOUT


def test_voparquet_is_read_and_describes_the_results_too(tmp_path):
    key, values = b"IVOA.VOTable-Parquet.content", {"rmag": [19.4], "imag": [18.3], "irac1": [17.39]}
    fields = "".join(f'<FIELD name="{name}" datatype="double" unit="mag(AB)"/>' for name in values)
    document = f"<VOTABLE><RESOURCE><TABLE>{fields}</TABLE></RESOURCE></VOTABLE>"
    pq.write_table(pa.table(values, metadata={key: document}), path := tmp_path / "t.parquet")
    for _ in range(2):
        mc.classify_file(path, path, overwrite=True, quiet=True)
        assert mc.read_table(path).massclass.bands["irac1"].system == "ab"
        (tmp_path / "t.vot").write_bytes(pq.read_schema(path).metadata[key])
        assert mc.read_table(tmp_path / "t.vot").colnames == pq.read_schema(path).names
