"""The errors for columns that the user must choose between, so worded that several make one."""

from __future__ import annotations

from ..errors import ColumnError, listed, option

_CHOOSE = "Choose, as in"


def ambiguous(key: str, names: list[str]) -> ColumnError:
    """Make the error for a band or quantity with several candidates."""
    return ColumnError(
        f"More than one column could be {key}: {listed(names)}.",
        f"{_CHOOSE} {option('--column', key, names[0])} (columns=).",
        "columns",
        names,
    )


def together(problems: list[ColumnError]) -> ColumnError:
    """Make one error of several, so that the user can settle them all at once."""
    names = [name for error in problems for name in error.columns]
    choices = [error.advice for error in problems if error.advice.startswith(_CHOOSE)]
    flags = " ".join(advice.removeprefix(f"{_CHOOSE} ").removesuffix(" (columns=).") for advice in choices)
    advice = [f"{_CHOOSE} {flags} (columns=)."] if choices else []
    advice += [error.advice for error in problems if error.advice not in ("", *choices)]
    problem = " ".join(dict.fromkeys(error.problem for error in problems))
    return ColumnError(problem, " ".join(dict.fromkeys(advice)), problems[0].option, names)
