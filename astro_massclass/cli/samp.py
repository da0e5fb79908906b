"""``massclass samp``."""

from __future__ import annotations

import contextlib
import time
from argparse import Namespace

from . import options as shared


def add_commands(commands: shared.Commands) -> None:
    """Add the command."""
    parser = shared.add_command(commands, "samp", _samp)
    shared.add_model(parser)
    shared.add_metallicity(parser)
    shared.add_columns(parser)
    shared.add_units(parser)
    parser.add_argument(
        "--fetch", action="store_true",
        help="send the positions of every table without photometry to the archives, without being asked in the panel",
    )  # fmt: skip
    parser.add_argument("--colour", "--color", action="store_true", help="have Aladin colour the classes")
    parser.add_argument("--send-selections", action="store_true", help="send selected sources back as a table")
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="only print the panel's address")
    parser.add_argument("--no-panel", dest="panel", action="store_false", help="serve no panel")
    parser.add_argument("--port", type=int, default=0, help="the panel's port on 127.0.0.1 (default: any free one)")
    shared.add_settings(parser)


def _samp(options: Namespace) -> None:
    """Classify every table that TOPCAT or Aladin broadcasts, with a panel in the browser, until Ctrl-C."""
    from ..bridge.client import Bridge

    reading = shared.picked(options, *shared.READING, "units")
    assumed = shared.picked(options, "model", *shared.ASSUMED)
    bridge = Bridge(**reading, **assumed, **shared.picked(options, "fetch", "colour", "send_selections"))
    with contextlib.suppress(KeyboardInterrupt), bridge:
        if options.panel:
            print(f"The panel is at {bridge.open_panel(options.browser, options.port)}", flush=True)
        while True:
            time.sleep(1)
    print("Stopped.")
