"""Drive the real TOPCAT and Aladin on a virtual screen. Pixel positions are those of Debian 12's builds."""

import contextlib
import os
import secrets
import subprocess
import time
from unittest import mock

import requests

import astro_massclass as mc
from astro_massclass.bridge.hub import HUB_ERRORS

from ..helpers import eventually
from ..prerequisites import need_programs
from .peers import Peer, java_hub, program


@contextlib.contextmanager
def desktop(name="peer"):
    """Start a screen and a hub, and give a client on it that takes no tables."""
    need_programs("Xvfb", "xdotool")
    display = f":{1000 + secrets.randbelow(30_000)}"
    with (
        java_hub(),
        program("Xvfb", display, "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-nolock", "-noreset"),
        mock.patch.dict(os.environ, DISPLAY=display),
        Peer(None, name=name) as peer,
    ):
        eventually(lambda: xdotool("getmouselocation"))
        yield peer


def xdotool(*arguments):
    return subprocess.run(["xdotool", *map(str, arguments)], capture_output=True, text=True).stdout.split()


def to_corner(title):
    window = eventually(lambda: xdotool("search", "--onlyvisible", "--name", title))[0]
    xdotool("windowmove", "--sync", window, 0, 0)


def click(x, y):
    xdotool("mousemove", x, y, "sleep", 0.3, "click", 1, "sleep", 0.5)


def drag(x, y, to_x, to_y):
    middle = (x + to_x) // 2, (y + to_y) // 2
    xdotool("mousemove", x, y, "sleep", 0.3, "mousedown", 1, "sleep", 0.2, "mousemove", *middle, "sleep", 0.2)
    xdotool("mousemove", to_x, to_y, "sleep", 0.3, "mouseup", 1)


class Topcat:
    def __init__(self, peer, folder):
        self.peer, self.folder = peer, folder

    @contextlib.contextmanager
    def running(self, path):
        need_programs("topcat")
        with program("topcat", "-samp", "-nohub", "-nocheckvers", path):
            eventually(lambda: self.url(1), 120)
            to_corner("^TOPCAT$")
            yield self

    def url(self, number):
        with contextlib.suppress(*HUB_ERRORS):
            reply = self.peer.call("table.get.stil", {"format": "votable", "index": str(number)}, "topcat")
            return reply.get("samp.result", {}).get("url")

    def broadcast(self, bridge):
        """Press the button until the bridge has a result. On a busy machine, TOPCAT may not have enabled it yet."""
        for _ in range(3):
            time.sleep(1.5)
            click(115, 40)
            with contextlib.suppress(TimeoutError):
                return bridge.wait(timeout=20)
        raise AssertionError("TOPCAT's table never came")

    def table(self, number):
        (path := self.folder / "from-topcat.vot").write_bytes(
            requests.get(eventually(lambda: self.url(number)), timeout=60).content
        )
        return mc.read_table(path)


class Aladin:
    def __init__(self, peer):
        self.peer = peer

    @contextlib.contextmanager
    def running(self):
        need_programs("aladin")
        options = "-local -nonetworktest -noreleasetest -nolog -nobanner -nobookmarks -noplugin -nohub -samp"
        with program("aladin", *options.split()):
            to_corner("^Aladin v")
            eventually(lambda: self.peer.client.get_subscribed_clients("script.aladin.send"))
            yield self

    def script(self, text):
        return self.peer.call("script.aladin.send", {"script": text}, "Aladin")["samp.result"].get("script.result", "")

    def wait_for(self, text):
        return eventually(lambda: text in (stack := self.script("status stack")) and stack)

    def broadcast(self):
        click(465, 13)
        click(535, 79)

    def zoom_in(self, steps):
        """Turn the wheel over the middle of the demo field."""
        self.peer.client.enotify(self.peer.ids("Aladin")[0], "coord.pointAt.sky", ra="180", dec="20")
        xdotool("sleep", 1, "mousemove", 654, 387, "click", "--repeat", steps, "--delay", 400, 4)
