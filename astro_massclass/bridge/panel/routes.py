"""What the page asks for. Tables are named by number and files by kind, so no request names a path."""

from __future__ import annotations

import tempfile
import threading
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

import numpy as np
from flask import Blueprint, Response, abort, jsonify, render_template, request, send_file
from werkzeug.exceptions import HTTPException
from werkzeug.utils import secure_filename

from ...errors import MassclassError, listed
from ...hints import Ints
from ...report.targets import what_to_expect
from ...sky.registry import GALAXIES
from ...surveys.registry import all_bands, known_surveys
from ..attempt import Job
from ..clicks import CLICK_RADIUS, Clicks
from ..result import Result
from ..store import Entry
from ..work import Worker, unexpected
from . import controls, forms, products
from .card import Card, Programs, revision
from .census import CensusView, counted
from .star import StarView
from .targets import best_targets
from .wording import reworded

# How long a request waits for the programs to say that they have made a selection.
_REPLY_SECONDS = 3


class Routes:
    """The answers. An action's is a line of text for the user, with status 422 if it was refused."""

    def __init__(self, worker: Worker, clicks: Clicks) -> None:
        self._worker, self._clicks, self._store = worker, clicks, worker.store
        self._models = forms.model_choices(worker.defaults.model)
        # The second request of a double click must find the settings of the first.
        self._starting = threading.Lock()

    def _entry(self, number: int) -> Entry:
        return next((entry for entry in self._store.entries if entry.number == number), None) or _forgotten()

    def _result(self, number: int) -> Result:
        return next((result for result in self._store.results if result.number == number), None) or _forgotten()

    def _render(self, template: str, **values: object) -> str:
        shared = {"models": self._models, "as_text": forms.as_text, "products": products, "controls": controls}
        return render_template(template, **shared, **values)

    def _programs(self) -> Programs:
        connection = self._worker.publisher.connection
        return connection.programs() if connection else None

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
        programs, click = self._programs(), self._clicks.latest
        tables = [
            {
                "number": entry.number,
                "revision": revision(entry, programs),
                "task": entry.attempt.step if entry.attempt.is_running else None,
            }
            for entry in self._store.entries
        ]
        results = [result.number for result in self._store.results]
        return jsonify(programs=programs, tables=tables, click=click and click.number, results=results)

    def table(self, number: int) -> str:
        """Return a table's card."""
        return self._render("table.html", card=Card(self._entry(number), self._programs()))

    def star(self) -> str:
        """Return the card of the star that was clicked last, if the bridge holds it."""
        if (click := self._clicks.current()) is None:
            return ""
        star = click.result and StarView(click.result, click.row)
        return self._render("star.html", click=click, star=star, radius=CLICK_RADIUS)

    def set_defaults(self) -> str:
        """Change the settings of the tables to come."""
        settings = forms.from_form(request.form, self._worker.defaults, self._models)
        tables = [entry.table for entry in self._store.entries if entry.table is not None]
        forms.check_words(settings, {name for table in tables for name in table.colnames})
        self._worker.set_defaults(settings)
        return "The next tables get these settings."

    def galaxy(self) -> str:
        """Begin to fetch a galaxy."""
        self._worker.add_galaxy(forms.target_of(request.form))
        return ""

    def _start(self, number: int, job: Job) -> str:
        entry = self._entry(number)
        with self._starting:
            settings = forms.from_form(request.form, entry.attempt.settings, self._models)
            if entry.table is None and entry.target:
                self._worker.fetch_galaxy_again(entry, forms.target_of(request.form, entry.target), settings)
            else:
                self._worker.start(entry, job, settings)
        return ""

    def classify(self, number: int) -> str:
        """Begin to classify and send a table again."""
        return self._start(number, Job.CLASSIFY)

    def fetch(self, number: int) -> str:
        """Begin to fetch a table's photometry."""
        return self._start(number, Job.FETCH)

    def remove(self, number: int) -> str:
        """Forget a table, unless that was done already."""
        for entry in self._store.entries:
            if entry.number == number:
                self._worker.remove(entry)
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

    def star_picture(self, number: int, row: int, kind: str) -> Response:
        """Return a picture of one row."""
        if kind not in products.STAR_PICTURES:
            abort(404)
        return Response(products.picture(self._result(number), kind, row), mimetype="image/png")

    def census(self, number: int) -> str:
        """Return a result's census, for its card."""
        return self._render("census.html", census=CensusView(counted(self._result(number), request.args)))

    def _select(self, result: Result, rows: Ints, what: str) -> str:
        delivery = self._worker.publisher.send_rows(result, rows)
        delivery.wait(_REPLY_SECONDS)
        rows_named = f"{len(rows):,} {what} of '{result.name}'"
        said = []
        if delivery.accepted:
            said.append(f"Sent {rows_named} to {listed(delivery.accepted)} as a selection.")
        if delivery.silent:
            said.append(f"Offered {rows_named} to {listed(delivery.silent)}, with no answer.")
        said += [f"{name} didn't select the rows: {reason}" for name, reason in delivery.refusals]
        if not delivery.accepted and not delivery.silent:
            raise MassclassError(" ".join(said))
        return " ".join(said)

    def select_class(self, number: int) -> str:
        """Select the reliable rows of a class in the other programs."""
        result, name = self._result(number), request.form.get("class", "")
        return self._select(result, products.class_rows(result, name), f"reliable {name} rows")

    def select_targets(self, number: int) -> str:
        """Select the best targets in the other programs."""
        result = self._result(number)
        chosen = best_targets(result, request.form)
        said = self._select(result, np.asarray(chosen["target_row"]), "targets")
        return f"{said} {what_to_expect(chosen)}"

    def save(self, number: int, what: str) -> Response:
        """Return a file for the browser to save, with a header that says what it holds."""
        result, form = self._result(number), request.form
        if (last_part := products.file_name(what, form)) is None:
            abort(404)
        folder = tempfile.TemporaryDirectory(dir=self._worker.publisher.outbox.ready_folder())
        try:
            path = Path(folder.name, last_part)
            about = products.save(result, what, form, path)
        except BaseException:
            folder.cleanup()
            raise
        name = secure_filename(f"{result.name.replace('.', '_')} {path.name}")
        response = send_file(path, "application/octet-stream", as_attachment=True, download_name=name)
        response.headers["X-About"] = quote(about)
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
        return Response(reworded(error), 422, mimetype="text/plain")
    return Response(str(unexpected(error)), 500, mimetype="text/plain")


def make_routes(worker: Worker, clicks: Clicks) -> Blueprint:
    """Return the panel's addresses, which the server puts under its secret."""
    panel, routes = Blueprint("panel", __name__, static_folder="static"), Routes(worker, clicks)
    panel.get("/")(routes.page)
    panel.get("/state")(routes.state)
    panel.get("/star")(routes.star)
    panel.get("/tables/<int:number>")(routes.table)
    panel.get("/results/<int:number>/diagram/<kind>")(routes.diagram)
    panel.get("/results/<int:number>/star/<int:row>/<kind>")(routes.star_picture)
    panel.get("/results/<int:number>/census")(routes.census)
    panel.post("/defaults")(routes.set_defaults)
    panel.post("/galaxy")(routes.galaxy)
    panel.post("/tables/<int:number>/classify")(routes.classify)
    panel.post("/tables/<int:number>/fetch")(routes.fetch)
    panel.post("/tables/<int:number>/cancel")(routes.cancel)
    panel.post("/tables/<int:number>/remove")(routes.remove)
    panel.post("/results/<int:number>/select-class")(routes.select_class)
    panel.post("/results/<int:number>/select-targets")(routes.select_targets)
    panel.post("/results/<int:number>/save/<what>")(routes.save)
    panel.after_request(_as_plain_text)
    panel.register_error_handler(Exception, _refusal)
    return panel
