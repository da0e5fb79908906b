"""LaTeX and the journals' machine-readable format."""

import pytest
from astropy.table import Column, MaskedColumn, Table

import astro_massclass as mc

from ..helpers import cells


@pytest.fixture
def targets():
    return Table(
        {
            "my_name": [r"[M] \input{x} & 5% ~$^#", "*b"],
            "ra": Column([23.462, 0.5], unit="deg", description="Right ascension"),
            "p": MaskedColumn([0.98765, 0], mask=[0, 1], format=".2f"),
            "flux": [1.5e-20, 12.0],
        }
    )


def test_text_stays_text_in_latex(targets, tmp_path):
    mc.write_table(targets, tmp_path / "t.tex")
    assert (tmp_path / "t.tex").read_text().splitlines()[2:6] == [
        r"my\_name & ra (deg) & p & flux \\",
        r"\hline",
        r"{[}M] \textbackslash{}input\{x\} \& 5\% \textasciitilde{}\$\textasciicircum{}\# & 23.462 & 0.99 & 1.5e-20 \\",
        r"{*}b & 0.5 &  & 12 \\",
    ]


@pytest.mark.parametrize("suffix", ["tex", "mrt"])
@pytest.mark.parametrize("rows", [2, 0])
def test_round_trip_to_the_digits_asked_for(targets, tmp_path, suffix, rows):
    mc.write_table(targets[:rows], path := tmp_path / f"t.{suffix}")
    targets["p"][0] = 0.99
    for back in [mc.read_table(path), *([Table.read(path, format="ascii.mrt")] if suffix == "mrt" else [])]:
        assert {n: cells(back[n]) for n in back.colnames} == {n: cells(targets[n][:rows]) for n in targets.colnames}
        assert back["ra"].unit == "deg"


def test_empty_lines_are_no_rows_of_an_mrt(targets, tmp_path):
    mc.write_table(targets, path := tmp_path / "t.mrt")
    path.write_text(path.read_text() + "\n   \n\n")
    assert cells(mc.read_table(path)["ra"]) == [23.462, 0.5]


@pytest.mark.parametrize("form", ["latex", "aastex"])
def test_astropys_latex_is_read(tmp_path, form):
    table = Table({"name": ["007", "010"], "rmag": MaskedColumn([19.5, 0], mask=[0, 1], unit="mag")})
    table.write(tmp_path / "t.tex", format=f"ascii.{form}")
    assert [cells(column) for column in mc.read_table(tmp_path / "t.tex").itercols()] == [["007", "010"], [19.5, None]]


def test_a_papers_layout_is_no_part_of_its_cells(tmp_path):
    (tmp_path / "t.tex").write_text(r"""\begin{table}\begin{tabular}{lr}
        \multicolumn{1}{|c|}{name} & $r$ \\[2pt]
        \noalign{\smallskip}
        V1\tablenotemark{a} & 19.5 \\
        V2 & $\cdots$
        \end{tabular}\end{table}""")
    table = mc.read_table(tmp_path / "t.tex")
    assert {name: cells(table[name]) for name in table.colnames} == {"name": ["V1", "V2"], "r": [19.5, None]}
