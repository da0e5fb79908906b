"""What some tests need. Without it they skip, unless MASSCLASS_REQUIRE_ALL is set, as in CI: then they fail."""

import ctypes
import os
import shutil
import socket
import struct
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
_state = {"isolated": False}


def need(condition, what):
    if not condition:
        (pytest.fail if os.environ.get("MASSCLASS_REQUIRE_ALL") else pytest.skip)(f"needs {what}")


def real(name):
    need((DATA / name).exists(), "the real catalogues in ../shared/data")
    return DATA / name


def need_programs(*names):
    for name in names:
        need(shutil.which(name), f"the program {name}")


def isolate_network():
    """Move this process into a network namespace that has only loopback, if it is allowed to."""
    new_network, set_flags, up = 0x40000000, 0x8914, 0x41
    if sys.platform == "linux" and ctypes.CDLL(None).unshare(new_network) == 0:
        import fcntl

        with socket.socket() as handle:
            fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))
        _state["isolated"] = True


def need_isolation():
    """The Java programs listen on every interface, and call home."""
    need(_state["isolated"], "a loopback-only network namespace: run the tests as root, or under 'unshare -r'")
