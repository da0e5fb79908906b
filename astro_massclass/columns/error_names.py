"""Which column is the error of another, going by their names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from .names import NUMBERED, Spelling, marked_spellings, simple

_ERROR_WORD = re.compile(
    r"uncertainty|error|errs|err|sigma|sig|unc|ivar|(?<![^_])e_|_e$|^e(?=.{1,5}mag)|^[ed](?=f\d{3}|[ubvgrizyjhk]s?$)"
)
# The letter in the names that are more often a radius, a dispersion, an offset or a velocity's error: r_e, sigma_v, dz.
_DOUBTFUL_ERROR = re.compile(
    r"(?i)^r(?=_e$)|((?<=^sigma_)|(?<=^sig_))[vrz]$|^z(?=_?err(or)?$)|(?<=^e_)z$"
    r"|(?-i:^v(?=_?err(or)?$)|(?<=^e_)v$)|(?<=^[ed])[ubvgrizyjhk]$"
)


def _letters(name: str) -> str:
    return simple(name).replace("_", "")


class ErrorNames:
    """Finds the column that is, by its name, the error of another: ``e_rmag``, ``rMagErr``, ``modelMagErr_r``."""

    def __init__(self, names: Sequence[str]) -> None:
        self._named: dict[str, list[str]] = defaultdict(list)
        self._errors: dict[str, list[str]] = defaultdict(list)
        bands = marked_spellings(names)
        for name in names:
            word = simple(name)
            self._named[_letters(name)].append(name)
            for mark in () if name in bands else _ERROR_WORD.finditer(word):
                self._errors[_letters(word[: mark.start()] + word[mark.end() :])].append(name)

    def strays(self) -> list[str]:
        """Return the columns that are named as errors, of nothing that the table has by that name."""
        return [name for key, names in self._errors.items() if not self._named.get(key) for name in names]

    def of(self, value: str, spelling: Spelling | None = None) -> list[str]:
        """Return the columns that are named as the error of `value`."""
        key = _letters(value)
        found = list(self._errors.get(key, []))
        if numbered := NUMBERED.fullmatch(value):
            found = self._errors.get(f"mag{numbered['number']}", [])
        if not found and spelling:
            # The error has the camera's name if the value has, as ACS_F475W_RATERR does.
            own = simple(spelling.catalogue.value.format(spelling.token))
            forms = [simple(form.format(spelling.token)) for form in spelling.catalogue.errors]
            forms = [
                *(simple(value).replace(own, form) for form in forms if own in simple(value)),
                *(form + spelling.join for form in forms),
            ]
            found = [name for form in forms for name in self._named.get(_letters(form), []) if simple(name) == form][:1]
        if not found and spelling:
            # gerr for gmag and r_mag_err for r, unless the table has a g or an r_mag for them to belong to.
            short = _letters(re.sub(r"vega|(?<![a-z])(ab|st)(?![a-z])", "", simple(value)))
            short = re.sub(r"dered(dened)?|0$", "", short) if spelling.dereddened else short
            loose = [other for other in (short, short.replace("mag", ""), f"{key}mag") if other not in self._named]
            found = [name for other in dict.fromkeys(loose) for name in self._errors.get(other, [])]
        if len(found) > 1 or len(self._named[key]) > 1:  # e_Rmag beside e_rmag
            token = spelling.token if spelling else value
            alike = [name for name in found if value in name]
            alike = alike or [name for name in found if token in re.sub(r"(?i)error|err|sigma|sig|mag", "", name)]
            found = alike if alike or len(self._named[key]) > 1 else found
        return [name for name in found if not _DOUBTFUL_ERROR.search(name) or self._is_one_of_a_set(name)]

    def _is_one_of_a_set(self, name: str) -> bool:
        """Say whether another band has an error that is named alike, as ``g_e`` is to ``r_e``."""
        others = {_DOUBTFUL_ERROR.sub(letter, name) for letter in "bgijkBGIJKV"} - {name}
        return any(other in self._named.get(_letters(other), []) for other in others)
