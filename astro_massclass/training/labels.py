"""From a column of labels to classes."""

from __future__ import annotations

import string
from collections.abc import Sequence

import numpy as np
from astropy.table import Table

from ..errors import ColumnError, listed
from ..hints import Ints
from ..models.schemes import class_named, column_word, split_classes
from ..values import BLANKS, SENTINELS, column_named, texts
from .recipes import Recipe

#: A column with more different labels than this is more likely one of names.
MAX_CLASSES = 50
_NO_LABEL = {*BLANKS, *(f"{value:g}" for value in SENTINELS)}


def named_classes(table: Table, label: str, recipe: Recipe, classes: Sequence[str]) -> list[str]:
    """Return the classes that a user named: labels as they stand, and else in the recipe's own spelling."""
    labels = set(texts(table[column_named(table, label, "label")]).tolist())
    found = {name: name if name in labels else class_named(name, recipe.classes) for name in split_classes(classes)}
    if unknown := [name for name, known in found.items() if known is None]:
        raise ColumnError(
            f"classes names {listed(unknown)}, which is neither a label in '{label}' nor one of "
            f"{listed(recipe.classes)}."
        )
    return list(dict.fromkeys(map(str, found.values())))


def read_labels(
    table: Table, label: str, recipe: Recipe, classes: Sequence[str] | None
) -> tuple[tuple[str, ...], Ints]:
    """Return the classes, and for each row the place of its class, or -1 if it has none.

    Unless `classes` is given, labels go through the recipe's scheme if most are spectral types or its groups,
    and else are the classes themselves.
    """
    name = column_named(table, label, "label")
    labels, where, counts = np.unique(texts(table[name]), return_inverse=True, return_counts=True)
    given = {str(text): n for text, n in zip(labels, counts, strict=True) if text.lower() not in _NO_LABEL}
    by_scheme = {text: recipe.classify_label(text) for text in given}
    if classes is None:
        known = [text for text in given if recipe.knows_label(text)]
        are_types = any((by_scheme[text] or "").lower() != text.lower() for text in known)
        is_scheme = (
            2 * sum(given[text] for text in known) > sum(given.values()) and len(set(by_scheme.values()) - {None}) > 1
        )
        # A, B, C and so on are a user's own grades, though each letter is a spectral type too.
        are_grades = sorted(given) == list(string.ascii_uppercase[: len(given)]) and recipe.extragalactic
        if is_scheme and not are_grades and (are_types or len(known) == len(given)):
            classes, given = recipe.classes, {}
        else:
            classes = list(
                dict.fromkeys(
                    text for text in given if by_scheme[text] is None or text.lower() != str(by_scheme[text]).lower()
                )
            )
            classes = list(
                dict.fromkeys([*(c for c in recipe.classes if any(t.lower() == c.lower() for t in given)), *classes])
            )
    if len(classes) > MAX_CLASSES:
        raise ColumnError(
            f"Column '{name}' has {len(classes)} different labels, such as {listed(classes, 5)}: "
            f"the limit is {MAX_CLASSES} classes."
        )
    words = [column_word(text).lower() for text in classes]
    if alike := [text for text, word in zip(classes, words, strict=True) if words.count(word) > 1]:
        raise ColumnError(
            f"The labels {listed(alike)} differ only in letter case or punctuation. Spell them the same, or apart."
        )
    place = {text: k for k, text in enumerate(classes)}
    codes = [
        place[text] if text in place and text in given else place.get(by_scheme.get(text) or "", -1)
        for text in labels.tolist()
    ]
    return tuple(classes), np.array(codes, np.intp)[where]
