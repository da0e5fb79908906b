"""Drive the real TOPCAT and Aladin on a virtual screen. Pixel positions are those of Debian 12's builds."""

import contextlib
import os
import secrets
import subprocess
from unittest import mock

import requests

import astro_massclass as mc
from astro_massclass.bridge.hub import HUB_ERRORS

from ..helpers import eventually
from ..prerequisites import need_programs
from .peers import Peer, java_hub, program


@contextlib.contextmanager
def desktop():
    """Start a screen and a hub, and give a client on it that takes no tables."""
    need_programs("Xvfb", "xdotool")
    display = f":{1000 + secrets.randbelow(30_000)}"
    with (
        java_hub(),
        program("Xvfb", display, "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-nolock", "-noreset"),
        mock.patch.dict(os.environ, DISPLAY=display),
        Peer(None) as peer,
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

    def broadcast(self):
        click(115, 40)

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
