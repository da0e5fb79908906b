"""From a column of labels to classes."""

from __future__ import annotations

import string
from collections.abc import Mapping, Sequence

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
    if classes is None and _follow_the_scheme(given, by_scheme, recipe):
        classes, given = recipe.classes, {}
    elif classes is None:
        classes = _own_classes(by_scheme, recipe)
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


def _follow_the_scheme(counts: Mapping[str, int], by_scheme: Mapping[str, str | None], recipe: Recipe) -> bool:
    """Say whether labels are spectral types or groups of the recipe. `counts` has the rows of each."""
    # A, B, C and so on are a user's own grades, though each letter is a spectral type too.
    if recipe.extragalactic and sorted(counts) == list(string.ascii_uppercase[: len(counts)]):
        return False
    known = [text for text in counts if recipe.knows_label(text)]
    are_most_known = 2 * sum(counts[text] for text in known) > sum(counts.values())
    have_several_classes = len(set(by_scheme.values()) - {None}) > 1
    # The recipe's own class names, beside others that it doesn't know, are a user's wider set of classes.
    are_types = any((by_scheme[text] or "").lower() != text.lower() for text in known)
    return are_most_known and have_several_classes and (are_types or len(known) == len(counts))


def _own_classes(by_scheme: Mapping[str, str | None], recipe: Recipe) -> list[str]:
    """Return the labels as classes. Those that name a class of the recipe come first, in its spelling."""
    lower = {text.lower() for text in by_scheme}
    of_recipe = [name for name in recipe.classes if name.lower() in lower]
    others = [text for text, name in by_scheme.items() if name is None or text.lower() != name.lower()]
    return list(dict.fromkeys([*of_recipe, *others]))
