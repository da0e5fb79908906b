"""What the page asks for. Tables are named by number and files by kind, so no request names a path."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import NoReturn

import numpy as np
from flask import Blueprint, Response, abort, jsonify, render_template, request, send_file
from werkzeug.exceptions import HTTPException
from werkzeug.utils import secure_filename

from ...errors import MassclassError
from ...sky.registry import GALAXIES
from ...surveys.registry import all_bands, known_surveys
from ..clicks import CLICK_RADIUS, Clicks
from ..store import Entry, Result
from ..work import Worker, unexpected
from . import forms, products
from .views import EntryView, StarView


class Routes:
    """The answers. An action's is a line of text for the user, with status 422 if it was refused."""

    def __init__(self, worker: Worker, clicks: Clicks) -> None:
        self._worker, self._clicks, self._store = worker, clicks, worker.store
        self._models = forms.model_choices(worker.defaults.model)

    def _entry(self, number: int) -> Entry:
        return next((entry for entry in self._store.entries if entry.number == number), None) or _forgotten()

    def _result(self, number: int) -> Result:
        return next((result for result in self._store.results if result.number == number), None) or _forgotten()

    def _render(self, template: str, **values: object) -> str:
        return render_template(template, models=self._models, as_text=forms.as_text, products=products, **values)

    def page(self) -> str:
        """Return the frame, which the script fills."""
        return self._render(
            "page.html",
            defaults=self._worker.defaults,
            galaxies=sorted(galaxy.name for galaxy in GALAXIES),
            surveys=list(known_surveys()),
            bands=[band.name for band in all_bands()],
        )

    def state(self) -> Response:
        """Return what the page needs in order to tell which of its parts are out of date."""
        publisher, click = self._worker.publisher, self._clicks.latest
        connection = publisher.connection
        tables = [
            {"number": entry.number, "revision": entry.revision, "task": entry.task} for entry in self._store.entries
        ]
        return jsonify(
            programs=connection.programs() if connection else None,
            tables=tables,
            click=click and click.time,
            refusals=publisher.refusals,
        )

    def table(self, number: int) -> str:
        """Return a table's card."""
        return self._render("table.html", view=EntryView(self._entry(number)))

    def star(self) -> str:
        """Return the card of the star that was clicked last."""
        click = self._clicks.latest or abort(404)
        star = click.result and StarView(click.result, click.row)
        return self._render("star.html", click=click, star=star, radius=CLICK_RADIUS)

    def set_defaults(self) -> str:
        """Change the settings of the tables to come."""
        self._worker.set_defaults(forms.from_form(request.form, self._worker.defaults, self._models))
        return "The next tables get these settings."

    def galaxy(self) -> str:
        """Begin to fetch a galaxy."""
        name, radius = (request.form.get(key, "").strip() for key in ("name", "radius"))
        if not name:
            raise MassclassError("Give a galaxy's name, or a centre such as 152.75 -4.69.")
        self._worker.add_galaxy(name[:200], f"{radius} arcmin" if radius else None)
        return ""

    def classify(self, number: int) -> str:
        """Begin to classify and send a table again."""
        entry = self._entry(number)
        self._worker.classify_again(entry, forms.from_form(request.form, entry.settings, self._models))
        return ""

    def fetch(self, number: int) -> str:
        """Begin to fetch a table's photometry."""
        entry = self._entry(number)
        self._worker.fetch(entry, forms.from_form(request.form, entry.settings, self._models))
        return ""

    def cancel(self, number: int) -> str:
        """Cancel the work on a table."""
        self._worker.cancel(self._entry(number))
        return ""

    def diagram(self, number: int, kind: str) -> Response:
        """Return a diagram of a result."""
        if kind not in products.DIAGRAMS:
            abort(404)
        return Response(products.picture(self._result(number), kind), mimetype="image/png")

    def star_picture(self, number: int, row: int) -> Response:
        """Return a row's photometry over the class templates."""
        return Response(products.picture(self._result(number), "star", row), mimetype="image/png")

    def select_class(self, number: int) -> str:
        """Select the reliable rows of a class in the other programs."""
        result, name = self._result(number), request.form.get("class", "")
        rows = products.class_rows(result, name)
        programs = self._worker.publisher.send_rows(result, rows)
        return f"Sent {len(rows):,} reliable {name} rows of '{result.name}' to {', '.join(programs)} as a selection."

    def select_targets(self, number: int) -> str:
        """Select the best targets in the other programs."""
        result = self._result(number)
        chosen = products.best_targets(result, request.form.get("class", ""), request.form.get("count", ""))
        programs = self._worker.publisher.send_rows(result, np.asarray(chosen["target_row"]))
        return (
            f"Sent {len(chosen):,} targets of '{result.name}' to {', '.join(programs)} as a selection. "
            f"Expect {chosen.meta['MC_EXPEC']:.1f} true members."
        )

    def save(self, number: int, what: str) -> Response:
        """Return a file for the browser to save."""
        result, form = self._result(number), request.form
        if (ending := form.get("format", "")) not in products.FORMATS.get(what, ()):
            abort(404)
        folder = tempfile.TemporaryDirectory(dir=self._worker.publisher.outbox.ready_folder())
        try:
            path = Path(folder.name, f"{what}.{ending}")
            products.save(result, what, path, form.get("class", ""), form.get("count", ""))
        except BaseException:
            folder.cleanup()
            raise
        name = secure_filename(f"{result.name.replace('.', '_')} {what}.{ending}")
        response = send_file(path, "application/octet-stream", as_attachment=True, download_name=name)
        response.direct_passthrough = False  # or werkzeug wouldn't call back when it is sent
        response.call_on_close(folder.cleanup)
        return response


def _forgotten() -> NoReturn:
    abort(404, "The bridge no longer holds that table. Send it again.")


def _as_plain_text(response: Response) -> Response:
    """Label an action's answer, which may quote the user, as text."""
    if request.method == "POST" and response.mimetype == "text/html":
        response.mimetype = "text/plain"
    return response


def _refusal(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return Response(error.description, error.code, mimetype="text/plain")
    if isinstance(error, MassclassError):
        return Response(str(error), 422, mimetype="text/plain")
    return Response(str(unexpected(error)), 500, mimetype="text/plain")


def make_routes(worker: Worker, clicks: Clicks) -> Blueprint:
    """Return the panel's addresses, which the server puts under its secret."""
    panel, routes = Blueprint("panel", __name__, static_folder="static"), Routes(worker, clicks)
    panel.get("/")(routes.page)
    panel.get("/state")(routes.state)
    panel.get("/star")(routes.star)
    panel.get("/tables/<int:number>")(routes.table)
    panel.get("/results/<int:number>/diagram/<kind>")(routes.diagram)
    panel.get("/results/<int:number>/star/<int:row>")(routes.star_picture)
    panel.post("/defaults")(routes.set_defaults)
    panel.post("/galaxy")(routes.galaxy)
    panel.post("/tables/<int:number>/classify")(routes.classify)
    panel.post("/tables/<int:number>/fetch")(routes.fetch)
    panel.post("/tables/<int:number>/cancel")(routes.cancel)
    panel.post("/results/<int:number>/select-class")(routes.select_class)
    panel.post("/results/<int:number>/select-targets")(routes.select_targets)
    panel.post("/results/<int:number>/save/<what>")(routes.save)
    panel.after_request(_as_plain_text)
    panel.register_error_handler(Exception, _refusal)
    return panel
