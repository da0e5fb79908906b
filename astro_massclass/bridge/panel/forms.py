"""Settings as the text of a form, and back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from werkzeug.datastructures import MultiDict

from ...errors import MassclassError
from ...models.load import BUNDLED, ModelLike
from ...models.model import Model
from ...sky.registry import galaxy_named
from ..settings import SIGHTLINE, TableSettings
from ..store import Target
from .controls import CONTROLS, TYPED, UNITS

# A name goes into titles and messages, so a pasted page is cut to this many letters.
_LONGEST_NAME = 200
_Number = TypeVar("_Number", int, float)


def model_name(model: ModelLike) -> str:
    """Return what the panel calls a model."""
    return model.name if isinstance(model, Model) else str(model)


def model_choices(own: ModelLike) -> dict[str, ModelLike]:
    """Return the models by name: the bundled ones, and the one that the bridge began with. A form names no file."""
    return {name: name for name in ("auto", *BUNDLED)} | {model_name(own): own}


def as_text(settings: TableSettings) -> dict[str, str]:
    """Return what each control shows."""
    typed = {one.name: _text(getattr(settings, one.name)) for one in (*TYPED, UNITS)}
    return {"model": model_name(settings.model)} | typed


def _text(value: object) -> str:
    if value is None or value is False:
        return "" if value is None else "none"
    if isinstance(value, Mapping):
        return ",".join(f"{key}={one}" for key, one in value.items())
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else " ".join(str(value).split())


def from_form(form: MultiDict[str, str], before: TableSettings, models: Mapping[str, ModelLike]) -> TableSettings:
    """Read a form. What the user left alone keeps its value, which may be more exact than its text.

    If that is all of them, `before` itself is returned.
    """
    edits: dict[str, Any] = {}
    for name, shown in as_text(before).items():
        if _text(value := _value(name, form.get(name, shown).strip())) != shown:
            edits[name] = value
    if "model" in edits:
        if edits["model"] not in models:
            raise MassclassError("Choose a model from the list.")
        # Shares name the classes of the model that they were given for.
        edits |= {"model": models[edits["model"]], "priors": before.priors if isinstance(before.priors, str) else None}
    if "band" in form and (columns := _columns(form)) != before.columns:
        edits["columns"] = columns
    return replace(before, edited=before.edited.union(edits), **edits) if edits else before


def _value(name: str, text: str) -> str | bool | dict[str, str] | None:
    if name in SIGHTLINE:
        return False if text.lower() == "none" else text.replace("−", "-") or None
    if name == "units" and text and not all("=" in part for part in text.split(",")):
        raise MassclassError(f"Can't read the units '{text}'. {UNITS.hint}")
    if name in ("system", "units") and "=" in text:
        pairs = (part.partition("=") for part in text.split(","))
        return {key.strip(): value.strip() for key, _, value in pairs}
    return text.replace(", ", ",") or None


def _columns(form: MultiDict[str, str]) -> dict[str, str]:
    columns = {}
    for band, column in zip(form.getlist("band"), form.getlist("column"), strict=False):
        if bool(band.strip()) != bool(column.strip()):
            raise MassclassError(f"'{band or column}' needs both a band and a column. Fill in the other, or clear it.")
        if band.strip():
            columns[band.strip()] = column.strip()
    return columns


def check_words(settings: TableSettings, columns: Collection[str]) -> None:
    """Refuse a typed word that is no galaxy, and none of the `columns` that the bridge has seen: it is a slip."""
    for name, word in settings.words().items():
        is_known = word.lower() in map(str.lower, columns) or (name == "distance" and galaxy_named(word))
        if name in settings.edited and not is_known:
            galaxy = "no galaxy of the registry, " if name == "distance" else ""
            raise MassclassError(f"'{word}' is {galaxy}no value, and no column of a table here. {CONTROLS[name].hint}")


def number_in(form: Mapping[str, str], name: str, what: str, kind: Callable[[str], _Number]) -> _Number | None:
    """Read a field that holds a number, or nothing."""
    try:
        return kind(text) if (text := form.get(name, "").strip()) else None
    except ValueError:
        raise MassclassError(f"{what} must be a {'whole ' if kind is int else ''}number.") from None


def target_of(form: MultiDict[str, str], before: Target | None = None) -> Target:
    """Read a galaxy's name and radius."""
    before = before or Target("")
    target = Target(form.get("name", before.name).strip()[:_LONGEST_NAME], form.get("radius", before.radius).strip())
    if not target.name:
        raise MassclassError("Give a galaxy's name, or a centre such as 152.75 -4.69.")
    return target
