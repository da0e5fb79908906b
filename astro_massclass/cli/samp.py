"""``massclass samp``."""

from __future__ import annotations

import contextlib
import time
from argparse import Namespace
from typing import Any

from . import options as shared


def add_commands(commands: Any) -> None:
    """Add the command."""
    parser = shared.add_command(commands, "samp", _samp)
    shared.add_model(parser)
    shared.add_columns(parser)
    parser.add_argument("--no-fetch", dest="fetch", action="store_false", help="never ask the archives for photometry")
    parser.add_argument("--colour", "--color", action="store_true", help="have Aladin colour the classes")
    parser.add_argument("--send-selections", action="store_true", help="send selected sources back as a table")
    shared.add_settings(parser)


def _samp(options: Namespace) -> None:
    """Classify every table that TOPCAT or Aladin broadcasts, until Ctrl-C."""
    from ..bridge.client import Bridge

    bridge = Bridge(
        **shared.picked(options, "model", "columns", "distance", "ebv", "priors", "fetch", "colour", "send_selections")
    )
    with contextlib.suppress(KeyboardInterrupt), bridge:
        while True:
            time.sleep(1)
    print("Stopped.")
