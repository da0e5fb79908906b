import gzip
import subprocess

import astropy.units as u
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time
from hypothesis import given
from hypothesis import strategies as st

import astro_massclass as mc
from astro_massclass.io import limits, read

from ..helpers import assert_same_answers, cells
from ..prerequisites import need, need_programs, real

FORMATS = ["fits", "fits.gz", "vot", "parquet", "csv", "tsv", "csv.gz", "ecsv"]
CLEAN = "id,name,rmag,[3.6]\n007,a b,19.5,\n008,c,20.25,17.0\n009,d,21.5,16.5\n"


@pytest.fixture
def awkward():
    table = Table(meta={"OBSERVER": "someone"})
    table["source_id"] = MaskedColumn(
        [3779987733523652609, 1, -5], mask=[0, 1, 0], description="An id", meta={"ucd": "meta.id"}
    )
    table["code"] = ["007", "010", "1"]
    table["note"] = MaskedColumn(['Be, "x" <&>', "", "=1+1"], mask=[0, 1, 0])
    table["[3.6]"] = MaskedColumn([17.123456789012345, 0, 1e-30], mask=[0, 1, 0], unit="mag", meta={"ucd": "phot.mag"})
    table["flux"] = [1.5, 2.5, 3.5] * u.uJy
    table["flag"] = MaskedColumn([True, False, False], mask=[0, 0, 1])
    return table


def read_text(tmp_path, text, name="t.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return mc.read_table(tmp_path / name)


def contents(table):
    return {name: cells(table[name]) for name in table.colnames}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("rows", [3, 0])
def test_round_trip(awkward, tmp_path, suffix, rows):
    mc.write_table(awkward[:rows], tmp_path / f"t.{suffix}")
    back = mc.read_table(tmp_path / f"t.{suffix}")
    assert contents(back) == contents(awkward[:rows])
    if suffix[:3] not in ("csv", "tsv"):
        assert (back["flux"].unit, back["[3.6]"].meta["ucd"], back["source_id"].description) == (
            u.uJy,
            "phot.mag",
            "An id",
        )


@pytest.mark.parametrize("suffix", ["fits", "vot", "parquet", "ecsv"])
def test_astropy_reads_what_we_write_and_we_what_it_writes(awkward, tmp_path, suffix):
    del awkward["flag"], awkward["note"]
    mc.write_table(awkward, tmp_path / f"ours.{suffix}")
    theirs = Table.read(tmp_path / f"ours.{suffix}", **({"use_names_over_ids": True} if suffix == "vot" else {}))
    if suffix == "parquet":  # astropy turns Parquet's integers into floats if one is null
        assert pq.read_table(tmp_path / "ours.parquet")["source_id"].to_pylist() == cells(awkward["source_id"])
        theirs.replace_column("source_id", awkward["source_id"])
    assert contents(theirs) == contents(awkward)
    awkward.write(tmp_path / f"theirs.{suffix}", format={"vot": "votable", "ecsv": "ascii.ecsv"}.get(suffix, suffix))
    assert contents(mc.read_table(tmp_path / f"theirs.{suffix}")) == contents(awkward)


@pytest.mark.parametrize("suffix", ["fits", "vot", "parquet", "ecsv"])
def test_magnitude_units_and_coordinates_survive(tmp_path, suffix):
    table = QTable({"[3.6]": [19.0] * u.ABmag, "where": SkyCoord([10.0], [20.0], unit="deg")})
    mc.write_table(table, tmp_path / f"t.{suffix}")
    back = mc.read_table(tmp_path / f"t.{suffix}")
    assert back.massclass.bands["irac1"].unit == u.ABmag
    assert mc.sky.positions.find_positions(back) == (10, 20)


TEXT = st.text(st.characters(exclude_categories=("Cc", "Cs", "Z", "Cn")), min_size=1, max_size=8)


@pytest.mark.parametrize("suffix", ["vot", "csv", "parquet", "tex"])
@given(
    rows=st.lists(
        st.tuples(st.none() | st.integers(-(2**62), 2**62), st.floats(allow_nan=False, allow_infinity=False), TEXT),
        max_size=6,
    )
)
def test_any_cells_round_trip(tmp_path, suffix, rows):
    ids, values, words = zip((1, 0.5, "first"), *rows, strict=True)
    table = Table(
        {"id": MaskedColumn([i or 0 for i in ids], mask=[i is None for i in ids]), "value": values, "word": words}
    )
    mc.write_table(table, tmp_path / f"t.{suffix}", overwrite=True)
    assert contents(mc.read_table(tmp_path / f"t.{suffix}")) == contents(table)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"), CLEAN.replace(",", "\t"), CLEAN.replace(",", " , "), CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25").replace(".0", ",0"),
        "\ufeff" + CLEAN, "#Table1\n" + CLEAN, "#" + CLEAN, "My stars\n\n" + CLEAN, "My stars,,,\n" + CLEAN,
        CLEAN.replace("\n008", "\n\n,,,\n008") + "\n\n", CLEAN.replace("\n", ",\n"), CLEAN.rstrip(),
        CLEAN.replace("\n", "\n , ,mag,mag\n---,---,---,---\n", 1).replace(",", "\t"),
        '# id name rmag [3.6]\n  007 "a b" 19.5 ""\n  008 c 20.25 17.0\n  009 d 21.5 16.5\n',
        gzip.compress(CLEAN.encode()), CLEAN.replace("\n", "\n,-,-,-\n", 1), CLEAN.replace("\n", "\n-,-,mag,mag\n", 1),
    ],
    ids=range(18),
)  # fmt: skip
def test_text_as_people_save_it(tmp_path, text):
    assert contents(read_text(tmp_path, text)) == contents(read_text(tmp_path, CLEAN, "clean.csv"))


def test_lists_and_dotted_ids_stay_as_typed(tmp_path):
    table = read_text(tmp_path, 'id,rmag,refs\n12.1,19.5,"1,10"\n12.10,18.5,"2,3"\n')
    assert contents(table) == {"id": ["12.1", "12.10"], "rmag": [19.5, 18.5], "refs": ["1,10", "2,3"]}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (",RA,type,rmag\nA,10:11:00,RSG,19.1\nB,10:11:01,RSG,--\n", ["A", "B"]),
        (",RA,type\nA,x,RSG\nB,y,RSG\n", ["A", "B"]),
        ("id,rmag\n1,19.3\n#2,19.3\n3,19.3\n", [1, 3]),
        ("id,rmag\n#1,19.3\n#2,19.3\n", ["#1", "#2"]),
        ('id,rmag\na,19.3\n"#2",19.3\n#N/A,19\n', ["a", "#2", "#N/A"]),
        ("code,rmag\n004244.30,19.3\n", ["004244.30"]),
        ("objid,rmag\n12.10,19.3\n12.1,19.3\n", ["12.10", "12.1"]),
        ("RA,rmag\n010.6847,19.3\n", [10.6847]),
        ("| gmag | rmag |\n| 20.9 | 19.4 |\n", [20.9]),
        ("| gmag | rmag |\n|---|---:|\n| 20.9 | 19.4 |\n", [20.9]),
    ],
)
def test_no_row_is_lost_and_no_id_respelled(tmp_path, text, first):
    assert cells(read_text(tmp_path, text).columns[0]) == first


@pytest.mark.parametrize(
    "text", ['id,r,ref\n1,19,A\n2,18,"\n3,17,"\n4,16,B\n', 'id,r,ref\n1,19,A\n2,18,"odd\n3,17,B\n']
)
def test_a_stray_quotation_mark_swallows_no_rows(tmp_path, text):
    with pytest.raises(mc.TableFileError, match="stray"):
        read_text(tmp_path, text)


def test_a_vizier_export_of_several_tables(tmp_path):
    parts = {"notes": "id\tnote\n \t \n---\t---\n1\tx\n", "none": "", "stars": "id\trmag\n \tmag\n---\t---\n1\t19.5\n"}
    text = "".join(f"#Table\t{name}:\n#Name: {name}\n\n{rows}\n" for name, rows in parts.items())
    assert contents(read_text(tmp_path, f"#RESOURCE=1\n{text}")) == {"id": [1], "rmag": [19.5]}
    assert mc.read_table(tmp_path / "t.csv", "notes").colnames == ["id", "note"]


@pytest.mark.parametrize("unit", [u.uJy, u.ABmag, u.Unit(1e-9 * u.ABflux)])
def test_csv_keeps_the_unit_of_a_converted_band(field, tmp_path, unit):
    field["[3.6]"] = (280.9 * 10 ** (-0.4 * field["[3.6]"].filled(np.nan).value) * u.Jy).to(unit)
    mc.write_table(field, tmp_path / "t.csv")
    back = mc.read_table(tmp_path / "t.csv")
    assert back.colnames == field.colnames
    assert_same_answers(mc.classify(back), mc.classify(field), 1e-4)


@pytest.mark.parametrize("suffix", ["fits", "ecsv"])
def test_astropys_files_with_coordinates_and_times(field, tmp_path, suffix):
    field["where"], field["when"] = (
        SkyCoord(field["ra"], field["dec"]),
        Time(np.full(len(field), 2020.0), format="jyear"),
    )
    field.write(tmp_path / f"t.{suffix}")
    mc.classify_file(tmp_path / f"t.{suffix}", tmp_path / "out.fits")
    assert_same_answers(mc.read_table(tmp_path / "out.fits"), mc.classify(field))


def test_ipac_keeps_booleans_and_refuses_brackets(field, tmp_path):
    with pytest.raises(mc.TableFileError, match=r"'\[3.6\]' has signs in its name.*Write .vot"):
        mc.write_table(field, tmp_path / "t.tbl")
    out = mc.classify(field["gmag", "rmag", "imag", "ymag"])
    mc.write_table(out, tmp_path / "t.tbl")
    assert mc.read_table(tmp_path / "t.tbl")["mc_reliable"].tolist() == out["mc_reliable"].tolist()


def test_a_late_cell_sets_the_type_of_the_whole_column(tmp_path):
    table = read_text(tmp_path, "id,rmag\n" + "1,19\n" * 140_000 + "007,19.5\n")
    assert (table["id"][0], table["id"][-1], table["rmag"][-1]) == ("1", "007", 19.5)


def test_formulas_are_written_as_text(tmp_path):
    mc.write_table(Table({"name": ["=cmd()", "@x", "-04:41:34"], "v": [-1.5, 2, 3]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text().splitlines()[1:] == ['"\'=cmd()",-1.5', '"\'@x",2', "-04:41:34,3"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no table"),
        ("1,2,3\n4,5,6\n", "header"),
        (CLEAN + "1,2\n", "2 cells where the header has 4"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode() + b"1,x,2,3\n" * 1000 + b"2,\xe9,3,4\n", "UTF-8"),
        (b"PAR1 and no more", "damaged"),
        (b"SIMPLE  = and no more", "damaged"),
        (b"PK\x03\x04", "spreadsheet"),
        ("<html><body>Not found</body></html>", "not a VOTable"),
        ("a" * 2**21, "limit"),
        (",".join(f"c{k}" for k in range(6000)) + "\n", "6,000 columns"),
        (gzip.compress(bytes(2**27)), "unpacks to more"),
        ('<!DOCTYPE x [<!ENTITY e "text">]><VOTABLE>&e;</VOTABLE>', "entities"),
        (
            '<VOTABLE><RESOURCE><TABLE><DATA><FITS><STREAM href="t.fits"/></FITS></DATA></TABLE></RESOURCE></VOTABLE>',
            "never fetched",
        ),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_bad_files_get_a_message_that_names_the_cause(tmp_path, text, cause):
    with pytest.raises(mc.TableFileError, match=cause):
        read_text(tmp_path, text)


@pytest.mark.parametrize("suffix", ["fits", "vot", "parquet", "csv.gz"])
def test_a_truncated_file_is_refused(field, tmp_path, suffix):
    mc.write_table(field, path := tmp_path / f"t.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(mc.TableFileError):
        mc.read_table(path)


def test_a_format_that_is_read_whole_has_a_size_limit(field, tmp_path, monkeypatch):
    mc.write_table(field, tmp_path / "t.vot")
    monkeypatch.setattr(read, "MAX_WHOLE_BYTES", 1000)
    with pytest.raises(mc.TableFileError, match="read whole"):
        mc.read_table(tmp_path / "t.vot")


def test_of_several_tables_the_one_with_photometry_is_taken(tmp_path):
    hdus = [fits.BinTableHDU(Table({name: [19.0]}), name=name) for name in ("notes", "rmag", "imag")]
    fits.HDUList([fits.PrimaryHDU(), *hdus[:2]]).writeto(tmp_path / "one.fits")
    fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / "two.fits")
    assert mc.read_table(tmp_path / "one.fits").colnames == ["rmag"]
    with pytest.raises(mc.TableFileError, match=r"2 \(RMAG, 1 rows\), 3 \(IMAG.*--table"):
        mc.read_table(tmp_path / "two.fits")
    assert (
        mc.read_table(tmp_path / "two.fits", 3).colnames
        == mc.read_table(tmp_path / "two.fits", "imag").colnames
        == ["imag"]
    )


@pytest.mark.parametrize("form", ["ascii.ipac", "ascii.mrt"])
def test_ipac_and_mrt(field, tmp_path, form):
    field.rename_columns(["[3.6]", "e_[3.6]", "[4.5]", "e_[4.5]"], ["irac1", "e_irac1", "irac2", "e_irac2"])
    field.meta.clear()
    field.write(tmp_path / "t.txt", format=form)
    assert_same_answers(mc.classify(mc.read_table(tmp_path / "t.txt")), mc.classify(field))


@pytest.mark.parametrize(
    "form", ["csv", "ascii", "fits-plus", "fits-basic", "votable-binary2-inline", "votable-binary-inline"]
)
def test_what_topcat_saves(field, tmp_path, form):
    need_programs("stilts")
    field["empty"] = ""
    field = field[["empty", *field.colnames[:-1]]]
    mc.write_table(mc.classify(field), tmp_path / "in.vot")
    subprocess.run(["stilts", "tcopy", f"in={tmp_path}/in.vot", f"out={tmp_path}/out", f"ofmt={form}"], check=True)
    assert_same_answers(mc.classify(mc.read_table(tmp_path / "out")), mc.classify(field))


@pytest.mark.parametrize(
    "name", ["topcat_broadcast_csv200.vot", "topcat_broadcast_csv200.fits", "aladin_broadcast_csv200.vot"]
)
def test_what_the_desktop_programs_send(sextans, name):
    table = mc.read_table(real(f"samp/{name}"))
    assert cells(table["Gaia_DR3_id"]) == cells(sextans["Gaia_DR3_id"][:200])
    assert_same_answers(mc.classify(table), mc.classify(sextans[:200]), 1e-4)


def test_real_downloads():
    assert len(mc.read_table(real("massive/lmc_bonanos2009/table3.dat"))) == 1268
    search = mc.read_table(real("sdss/sas_search.csv"))
    assert (search.colnames[0], search["specobj_id"][0], search["subclass"][0]) == ("plate", 2240559839442921472, "F5")
    assert mc.read_table(real("sdss/skyserver_crossid.csv")).massclass.bands["z"].column == "modelMag_z"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(field, tmp_path):
    def chunks():
        yield field
        raise OSError(28, "No space left on device")

    (path := tmp_path / "t.csv").write_text("old")
    with pytest.raises(mc.TableFileError, match="--overwrite"):
        mc.write_table(field, path)
    with pytest.raises(mc.TableFileError, match="No space"):
        mc.write_table(chunks(), path, overwrite=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_array_columns_survive(tmp_path):
    table = Table({"modelMag": np.arange(10.0).reshape(2, 5)})
    for suffix in ("fits", "vot", "parquet"):
        mc.write_table(table, tmp_path / f"t.{suffix}")
        assert contents(mc.read_table(tmp_path / f"t.{suffix}")) == contents(table)


def test_commas_in_some_cells_of_a_spaced_table(tmp_path):
    table = read_text(tmp_path, "# id gmag note\n1 18.5 blend,faint\n2 19.5 none\n3 20.5 edge,faint\n4 21.5 ok\n")
    assert cells(table["gmag"]) == [18.5, 19.5, 20.5, 21.5]
    assert table["note"][0] == "blend,faint"


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("#   1 NUMBER  Running number\n#   2 rmag  Magnitude  [mag]\n 1 19.5\n 2 18.5\n", "NUMBER"),
        ("# id rmag imag\n# - mag mag\n1 19.5 18.1\n2 18.5 18.2\n", "id"),
        ("# 1 night\n# 2 filters\nid,rmag\n1,19.5\n2,18.5\n", "id"),
        ("<V>,rmag\n1,19.5\n2,18.5\n", "<V>"),
        ("<Vmag> rmag\n1 19.5\n2 18.5\n", "<Vmag>"),
    ],
)
def test_headers_that_look_like_something_else(tmp_path, text, first):
    table = read_text(tmp_path, text)
    assert (table.colnames[0], cells(table["rmag"])) == (first, [19.5, 18.5])


@pytest.mark.parametrize("form", ["colfits-plus", "votable-fits-inline"])
def test_topcats_rare_formats_are_refused_by_name(field, tmp_path, form):
    need_programs("stilts")
    mc.write_table(field, tmp_path / "in.vot")
    subprocess.run(["stilts", "tcopy", f"in={tmp_path}/in.vot", f"out={tmp_path}/out", f"ofmt={form}"], check=True)
    with pytest.raises(mc.TableFileError, match=r"Save it .*plain"):
        mc.read_table(tmp_path / "out")


@pytest.mark.parametrize("suffix", ["fits", "vot", "csv", "ecsv"])
def test_a_duration_is_not_written_as_a_bare_number(tmp_path, suffix):
    with pytest.raises(mc.TableFileError, match=r"^Column 'lag' .* Write \.parquet"):
        mc.write_table(Table({"lag": np.array([1, 2], "m8[s]")}), tmp_path / f"t.{suffix}")


def test_viziers_csv_within_a_votable_is_not_taken_for_no_rows(tmp_path):
    table = '<TABLE><FIELD name="rmag" datatype="float"/><DATA><CSV><![CDATA[19.5]]></CSV></DATA></TABLE>'
    with pytest.raises(mc.TableFileError, match="plain VOTable"):
        read_text(tmp_path, f"<VOTABLE><RESOURCE>{table}</RESOURCE></VOTABLE>")


def test_no_row_of_an_ecsv_becomes_a_comment(tmp_path):
    with pytest.raises(mc.TableFileError, match=r"^Column 'id' has a # .* Write \.parquet"):
        mc.write_table(Table({"id": ["#1", "2"], "rmag": [19.5, 18.5]}), tmp_path / "t.ecsv")


@pytest.mark.parametrize("suffix", ["csv", "fits"])
def test_a_column_of_minus_signs_keeps_the_stars_in_the_south(tmp_path, suffix):
    text = "RAh,RAm,RAs,DE-,DEd,DEm,DEs,Bmag,Vmag,Imag,var\n" + "05,20,01.2,-,69,10,02,14,13,-,none\n" * 2
    table = read_text(tmp_path, text.replace("-,none", "12,none", 1))
    assert contents(table["DE-", "Imag", "var"]) == {"DE-": ["-", "-"], "Imag": [12, None], "var": ["none", "none"]}
    mc.classify_file(tmp_path / "t.csv", tmp_path / f"out.{suffix}", quiet=True)
    assert cells(mc.read_table(tmp_path / f"out.{suffix}")["mc_distmod"]) == pytest.approx([18.5, 18.5], abs=0.1)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ({"x": [True]}, {"x": [5]}), ({"x": np.array([1], "u1")}, {"x": np.array([1], "u8")}),
        ({"x": np.array([1], "f4")}, {"x": [1.23456789012]}), ({"x": [1]}, {"x": ["a"]}),
        ({"x": [1] * u.Jy}, {"x": [1] * u.mJy}), ({"x": [[1, 2]]}, {"x": [[1, 2, 3]]}),
        ({"a": [1]}, {"a": [2], "x": [3]}), ({"a": [1], "x": [3]}, {"a": [2]}),
    ],
)  # fmt: skip
def test_a_chunk_that_does_not_fit_the_first_is_refused(tmp_path, first, later):
    with pytest.raises(mc.TableFileError, match="'x' is not as in the first chunk"):
        mc.write_table([Table(first), Table(later)], tmp_path / "t.fits")


@pytest.mark.parametrize(("suffix", "order"), [("fits", 1), ("vot", 1), ("parquet", 1), ("csv", -1)])
def test_chunks_may_differ_where_nothing_is_lost(tmp_path, suffix, order):
    mc.write_table([Table({"x": [1.5], "w": ["a"]}), Table({"x": [2], "w": ["bc"]})][::order], tmp_path / f"t.{suffix}")
    assert contents(mc.read_table(tmp_path / f"t.{suffix}")[::order]) == {"x": [1.5, 2], "w": ["a", "bc"]}


@pytest.mark.parametrize("suffix", ["fits", "parquet"])
def test_lists_that_change_in_a_later_chunk(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(limits, "CHUNK_ROWS", rows := limits.BLOCK_ROWS)
    pairs = pa.array([[1, 2]] * rows + [None, [3, 4]], pa.list_(pa.int32(), 2))
    try:
        pq.write_table(pa.table({"pair": pairs, "some": [None] * rows + [[1.5], [2, 3]]}), tmp_path / "in.parquet")
    except pa.ArrowNotImplementedError:
        need(False, "a pyarrow that can write a null among lists of fixed size")
    mc.write_table(mc.read_table(tmp_path / "in.parquet"), tmp_path / f"t.{suffix}")
    back = mc.read_table(tmp_path / f"t.{suffix}")
    assert back["pair"][-3:].tolist() == [[1, 2], [None, None], [3, 4]]
    assert back["some"][-1] == {"fits": "2 3", "parquet": [2, 3]}[suffix]


@pytest.mark.parametrize("suffix", ["fits", "vot", "csv"])
def test_lists_of_lists_are_not_run_together(tmp_path, suffix):
    pq.write_table(pa.table({"x": [[[1, 2], [3]]]}), tmp_path / "in.parquet")
    with pytest.raises(mc.TableFileError, match="'x' has nested"):
        mc.write_table(mc.read_table(tmp_path / "in.parquet"), tmp_path / f"t.{suffix}")


def test_astropys_arrays_of_text_in_parquet(tmp_path):
    Table({"x": [["a", "b c"]]}).write(tmp_path / "t.parquet")
    assert mc.read_table(tmp_path / "t.parquet")["x"].tolist() == [["a", "b c"]]


def test_no_line_of_a_cell_becomes_a_comment_in_ecsv(tmp_path):
    mc.write_table(Table({"n": [1], "note": ["#a\nb"]}), tmp_path / "t.ecsv")
    assert contents(mc.read_table(tmp_path / "t.ecsv")) == {"n": [1], "note": ["#a\nb"]}
    with pytest.raises(mc.TableFileError, match="'note' has a # at the start"):
        mc.write_table(Table({"n": [1], "note": ["a\n#b\nc"]}), tmp_path / "other.ecsv")


def test_long_ids_that_are_called_doubles_keep_their_digits_beside_nan(tmp_path):
    rows = "".join(f"<TR><TD>{cell}</TD></TR>" for cell in (2**62 + 1, "NaN"))
    table = f'<TABLE><FIELD name="id" datatype="double"/><DATA><TABLEDATA>{rows}</TABLEDATA></DATA></TABLE>'
    assert cells(read_text(tmp_path, f"<VOTABLE><RESOURCE>{table}</RESOURCE></VOTABLE>")["id"]) == [2**62 + 1, None]


def test_ipac_takes_any_metadata(tmp_path):
    mc.write_table(Table({"n": [1]}, meta={"keywords": ["stars"], 5: "five"}), tmp_path / "t.tbl")
    assert mc.read_table(tmp_path / "t.tbl").meta["keywords"] == {"5": {"value": "five"}}
