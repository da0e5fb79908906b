"""Settings as the text of a form, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from werkzeug.datastructures import MultiDict

from ...errors import MassclassError
from ...models.load import BUNDLED, ModelLike
from ...models.model import Model
from ..settings import Settings

_TYPED = ("distance", "ebv", "survey", "system")


def model_name(model: ModelLike) -> str:
    """Return what the panel calls a model."""
    return model.name if isinstance(model, Model) else str(model)


def model_choices(own: ModelLike) -> dict[str, ModelLike]:
    """Return the models by name: the bundled ones, and the one that the bridge began with. A form names no file."""
    return {name: name for name in ("auto", *BUNDLED)} | {model_name(own): own}


def as_text(settings: Settings) -> dict[str, str]:
    """Return what each control shows."""
    return {"model": model_name(settings.model)} | {name: _text(getattr(settings, name)) for name in _TYPED}


def _text(value: object) -> str:
    if value is None or value is False:
        return "" if value is None else "none"
    if isinstance(value, Mapping):
        return ",".join(f"{key}={one}" for key, one in value.items())
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else " ".join(str(value).split())


def from_form(form: MultiDict[str, str], before: Settings, models: Mapping[str, ModelLike]) -> Settings:
    """Read a form. What the user left alone keeps its value, which may be more exact than its text."""
    shown = as_text(before)
    typed = {name: form.get(name, text).strip() for name, text in shown.items()}
    if typed["model"] not in models:
        raise MassclassError("Choose a model from the list. For a file of your own, start the bridge with --model.")
    settings = replace(
        before, model=models[typed["model"]], columns=_columns(form) if "band" in form else before.columns
    )
    if typed["model"] != shown["model"]:  # priors name the classes of the model that they were given for
        settings = replace(settings, priors=before.priors if isinstance(before.priors, str) else None)
    if typed["distance"] != shown["distance"]:
        settings = replace(settings, distance=_sightline(typed["distance"]))
    if typed["ebv"] != shown["ebv"]:
        settings = replace(settings, ebv=_sightline(typed["ebv"]))
    return replace(settings, survey=typed["survey"].replace(", ", ",") or None, system=_system(typed["system"]))


def _sightline(text: str) -> str | bool | None:
    return False if text.lower() == "none" else text or None


def _system(text: str) -> str | dict[str, str] | None:
    if "=" not in text:
        return text or None
    pairs = (part.partition("=") for part in text.split(","))
    return {band.strip(): system.strip() for band, _, system in pairs}


def _columns(form: MultiDict[str, str]) -> dict[str, str]:
    columns = {}
    for band, column in zip(form.getlist("band"), form.getlist("column"), strict=False):
        if bool(band.strip()) != bool(column.strip()):
            raise MassclassError(f"'{band or column}' needs both a band and a column. Fill in the other, or clear it.")
        if band.strip():
            columns[band.strip()] = column.strip()
    return columns
