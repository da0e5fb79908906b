"""The classes, and how spectral types fall into them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

MASSIVE_STARS = ("BSG", "YSG", "RSG", "BeBR", "LBV", "WR")
#: What massive stars are mistaken for: Milky Way stars; galaxies and quasars; AGB stars; nebulae; star clusters,
#: associations and blends; and the host's other stars under about 8 solar masses.
CONTAMINANTS = ("FG", "GAL", "AGB", "NEB", "CL", "LOW")
CLASSES = (*MASSIVE_STARS, *CONTAMINANTS)
#: The classes that lie in the host galaxy.
HOST_CLASSES = (*MASSIVE_STARS, "AGB", "NEB", "CL", "LOW")
#: The classes that a source's shape tells from stars.
EXTENDED_CLASSES = ("GAL", "CL")
#: The classes of Maravelias et al. 2022.
PAPER_CLASSES = (*MASSIVE_STARS, "GAL")
SDSS_CLASSES = ("O", "B", "A", "F", "G", "K", "M", "L", "T", "C", "CV", "WD")
BUNDLED_CLASSES = (*CLASSES, *SDSS_CLASSES)
SDSS_PAPER_CLASSES = ("A", "F", "G", "K", "M", "C")

# What else the classes are called, SIMBAD's object types too, as `_name_key` spells it.
_NAMES = {
    "BSG": "bsg bluesupergiant bluesg s*b",
    "YSG": "ysg yellowsupergiant yellowsg s*y",
    "RSG": "rsg redsupergiant redsg s*r",
    "BeBR": "b[e] sgb[e] b[e]sg",
    "LBV": "lbv luminousbluevariable sdor sdorvariable",
    "WR": "wr wolfrayet",
    "FG": "foreground",
    "GAL": "qso quasar galaxy galaxie agn seyfert seyfert1 seyfert2 sy1 sy2 bllac blazar",
    "AGB": "c* oh/ir",
    "NEB": "hii pn yso nebula nebulae hiireg planetaryneb youngstellarobject",
    "CL": "cl cl* cluster starcluster globular globularcluster glc opencluster opc association as* assoc* blend",
    "LOW": "low lowmass rgb rg* rgb* redgiantbranch",
}
_OTHER_NAMES = {word: name for name, words in _NAMES.items() for word in words.split()}
_BY_LETTER = {"O": "BSG", "B": "BSG", "A": "BSG", "F": "YSG", "G": "YSG", "K": "RSG", "M": "RSG"}
_GROUPS = {name.upper(): name for name in PAPER_CLASSES} | {"RSGB": "RSG", "WRN": "WR", "HOTLBV": "LBV"}
_GROUPS |= dict.fromkeys(("AGN", "QSO", "GALAXY", "QUASAR"), "GAL")
# The first that matches decides: a foreground galaxy is a galaxy, and a carbon dwarf is in the Milky Way.
_CONTAMINANTS = {
    "GAL": re.compile(r"(?i)^((?!in )[a-z]{2,}[ -])+(galaxy|quasar|QSO|AGN)$"),
    "FG": re.compile(
        r"(?i:f(ore)?g(roun)?d|\bfg\b|dwarf(?! ?gal)|^(MW|WD|CV)\b)"
        r"|^([eu]?sd[OBAFGKM]|d[CFGKM](?![a-df-z])|D[ABOQZC][ABOQZCHPV]*\d?\b|[LT]\d|CarbonWD|WD[a-z])"
    ),
    "AGB": re.compile(
        r"(?i:^(([COMSX]|TP|P|post|super|extreme|dusty|rich|oxygen)[- ]?)*AGB\b(?![:?])|carbon|^mira)"
        r"|^((C(-[NRJH])?|S|SC)( ?\d|$)|MS ?\d)"
    ),
    # Brackets mark a planetary nebula's central star. Herbig stars are young stellar objects (Lamers et al. 1998).
    "NEB": re.compile(
        r"(?i)^(H ?II|H ?2|([CO]-?)?PNe?|YSO\d?|NEB(ula)?|planetary nebula)\b(?![:?])"
        r"|^(\[W[NCO]|HAeB|Herbig [AB]e|cPNB)"
    ),
}
_CANDIDATE = re.compile(r"[OBAFGKM]c|(?i:c(BSG|YSG|RSG|WR|LBV|QSO|AGN|GAL)|(BSG|YSG|RSG|WR|LBV|QSO|AGN|GAL)(c|[:?]+))")
# A letter counts as a spectral type only before a subtype, a luminosity class or a peculiarity: "AGB" is no A star,
# and "M31" no M star.
_STAR = re.compile(
    r"(?:(?i:early|mid|late)[- ]*)*(?P<letter>OB|[OBAFGKM])(?![2-9]\d|-rich|(?<=F)e)"
    r"(?:[CN]\??(?=\d))?(?=$|[\d\s(:?+/-]|(I{1,3}|IV|V)(?![A-Z])|[enfp]{1,2}(?![a-z])|pec)"
)
# The first Roman numeral is the luminosity class, whatever stands around it: "M3.5Ve", "K0+ IIIb", "G5 wl V".
_LUMINOSITY = re.compile(r"(?<![A-Z])[OBAFGKM]?(III|II|IV|I|VI|V)(?![V\d])")
_LUMINOSITY_WORDS = {"(super|hyper) ?giant": "I", "bright giant": "II", "sub-?giant": "IV", "giant": "III"}
_LUMINOSITY_WORDS |= {"(?<!sub)(?<!white )dwarf(?! ?gal)": "V"}
# A plus sign starts a companion, unless it only shades a subtype, as in "K0+ III".
_COMPANION = re.compile(r"[(\[]?\+(?! ?(?:III|II|IV|I|V)(?![A-Z]))|\s(?i:SB|EB|binary|XRB)")


def class_from_spectral_type(spectral_type: object) -> str | None:
    """Return the class of a spectral type, of a group of Maravelias et al. 2022 (table 2), or of a contaminant's label.

    Parameters
    ----------
    spectral_type : str
        As the literature writes it. A range or a binary goes by its first type, unless one part is a Wolf-Rayet star.

    Returns
    -------
    str or None
        A class of ``massive``. Dwarfs and subgiants of type A or later, and F to K giants, are ``FG``.
        The result is None for candidates and uncertain types (except B[e] stars), for vague types, and for A and M
        giants, which may be in the host or in the Milky Way.

    Examples
    --------
    >>> [class_from_spectral_type(label) for label in ("B2Ib-B5I", "sgB[e]", "cLBV", "M3 V", "HII")]
    ['BSG', 'BeBR', None, 'FG', 'NEB']
    """
    text = _text(spectral_type)
    if re.match(r"(?i)no[nt]?\b|Sym", text):
        return None
    options = {_class_of(part) for part in re.split(r" ?/ ?| or ", text)}
    if options & set(CONTAMINANTS) and options & set(MASSIVE_STARS) and not _STAR.match(text):
        return None
    return _class_of(text)


def _class_of(text: str) -> str | None:
    if name := _OTHER_NAMES.get(_name_key(text)):
        return name
    if star := _star(text):
        for word, numeral in _LUMINOSITY_WORDS.items():
            text = re.sub(f"(?i){word}s?", f" {numeral} ", text)
    if contaminant := next((name for name, pattern in _CONTAMINANTS.items() if pattern.search(text)), None):
        return None if re.search(r"(?i)\?|\b(cand|possibl|probabl|not?\b)", text) else contaminant
    name = _by_first_letter(text)
    if name not in _BY_LETTER.values() or not star or star["letter"][0] in "OB":
        return name
    luminosity = _luminosity_class(_COMPANION.split(text)[0][star.end() :])
    if luminosity == "III" and star["letter"] in "AM":
        return None
    return "FG" if luminosity in ("III", "IV", "V", "VI") else name


def _star(text: str) -> re.Match[str] | None:
    """Match the start of a spectral type, which may be all in lower case."""
    return _STAR.match(text) or (_STAR.match(text.upper()) if re.match(r"[obafgkm](\d|$)", text) else None)


def _luminosity_class(rest: str) -> str | None:
    """Return the luminosity class, as a numeral, from what follows a spectral type's letter."""
    rest = re.sub(r"(?<![A-Za-z])(i{1,3}|iv|v)(?=[abe]{0,2}\b)", lambda numeral: numeral[0].upper(), rest)
    found = _LUMINOSITY.search(rest.replace("Var", ""))
    return found[1] if found else None


def paper_class(spectral_type: object) -> str | None:
    """Return the class of a label if it is one of the seven of Maravelias et al. 2022."""
    name = class_from_spectral_type(spectral_type)
    return name if name in PAPER_CLASSES else None


def _by_first_letter(spectral_type: object) -> str | None:
    """Return the class by the first letter, as in section 3.2 of Maravelias et al. 2022; None if they leave it out."""
    text = _text(spectral_type)
    if text.upper() in _GROUPS:
        return _GROUPS[text.upper()]
    if re.search(r"(?i)Em\.? ?Line|Non-?WR|LBV/|f(ore)?g(roun)?d|\bfg\b|dwarf|carbon", text):
        return None
    if re.search(r"\[e\]|^(?i:BeBR)", text):
        return "BeBR"
    is_lbv_candidate = _CANDIDATE.search(text) and "LBV" in text.upper()
    if is_lbv_candidate or _CANDIDATE.fullmatch(text) or re.search(r"(?i)\bcand", text):
        return None
    if "LBV" in text:
        return None if re.search(r"[:?]", text) else "LBV"
    # Doubt about a companion, or about there being one, is no doubt about the star.
    primary = _COMPANION.split(text)[0]
    if wolf_rayet := re.search(r"W[NCOR](?![a-z]{3})[^+]*", text):
        return None if re.search(r"[:?]", wolf_rayet[0] if wolf_rayet.start() >= len(primary) else primary) else "WR"
    # The question mark of "Of?p" is part of that type's name.
    if re.search(r"[:?]", re.sub(r"\([^)]*\)|(?<=[CN])\?|(?<=f)\?(?=p)", "", primary)):
        return None
    if first := _GROUPS.get(re.split(r"[\s(/]", primary)[0].upper()):
        return first
    star = _star(text)
    return _BY_LETTER[star["letter"][0]] if star else None


def is_massive_type(label: object) -> bool:
    """Say whether a label is a spectral type or a group of the paper, even one that it leaves out."""
    text = _text(label)
    return bool(class_from_spectral_type(re.sub(r"[:?]", "", text)) or _CANDIDATE.fullmatch(text))


def class_from_sdss_subclass(subclass: object) -> str | None:
    """Return which of the twelve SDSS classes a subclass of the SDSS or BOSS pipeline is.

    Parameters
    ----------
    subclass : str
        Such as ``"K3"`` or ``"CalciumWD"``.

    Returns
    -------
    str or None
        None for what is no star's subclass.

    Examples
    --------
    >>> [class_from_sdss_subclass(s) for s in ("F3/F5V (30743)", "CalciumWD", "Carbon_lines", "sdF3 (140283)")]
    ['F', 'WD', 'C', 'F']
    """
    text = _text(subclass).upper()
    if text in SDSS_CLASSES:
        return text
    if "WD" in text:
        return "WD"
    if text.startswith("CARBON"):
        return "C"
    star = re.match(r"(?:SD:?)?([OBAFGKMLT])(\d|B\b|M\b|DWARF)", text)
    return star[1] if star and not text.startswith("AGB") else None


def paper_class_from_sdss_subclass(subclass: object) -> str | None:
    """Return the class of a subclass in table 1 of Oyarzo Huichaqueo & Muñoz Orrego 2022, or None if it is dropped."""
    found = class_from_sdss_subclass(subclass)
    if found == "CV" or _text(subclass).upper() == "CARBONWD":
        return "C"
    return found if found in SDSS_PAPER_CLASSES else None


def _text(label: object) -> str:
    text = label.decode() if isinstance(label, bytes) else label if isinstance(label, str) else ""
    text = re.sub("[\u2010-\u2015\u2212]", "-", unicodedata.normalize("NFKC", text))
    return text.replace("_", " ").strip().removesuffix(".")


def _name_key(name: str) -> str:
    """Spell a class's name without case, spaces, hyphens, a last "star" or the plural."""
    return re.sub(r"( star)?s?$|[\s_-]", "", name.strip().lower())


def split_classes(classes: str | Sequence[str]) -> list[str]:
    """Return the names of classes that a user gave as a sequence, or as text with commas between."""
    return [name.strip() for name in classes.split(",")] if isinstance(classes, str) else list(map(str, classes))


def class_named(name: str, classes: Sequence[str]) -> str | None:
    """Return the one of `classes` that a user means: in any letter case, in the plural, or by a usual other name."""
    if name in classes:
        return name
    lower = {known.lower(): known for known in classes}
    word = name.strip().lower()
    other = _OTHER_NAMES.get(_name_key(name), "")
    return lower.get(word) or lower.get(other.lower()) or lower.get(word.removesuffix("s"))


def column_word(name: str) -> str:
    """Spell a class so that ``mc_p_<class>`` is valid in a TOPCAT expression."""
    return re.sub(r"[^A-Za-z0-9_]", "_", name)
