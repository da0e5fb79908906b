"""Make the manual's pictures: ``python -m docs.pictures``. It needs what the desktop tests need, and ImageMagick."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import astro_massclass as mc
from astro_massclass.pipeline.demo import DISTANCE, simulated_field
from tests.bridge.desktop import Aladin, Topcat, click, desktop, xdotool
from tests.prerequisites import DATA, isolate_network

IMAGES = Path(__file__).parent / "images"


def _screenshot(name: str) -> None:
    time.sleep(3)
    subprocess.run(["import", "-window", "root", "-trim", "+repage", "-depth", "8", IMAGES / name], check=True)


def main() -> None:
    """Draw Sextans A, and photograph the demo field in both programs."""
    figure = mc.classify(mc.read_table(DATA / "fields/sextans_a.csv")).massclass.plot("cmd")
    figure.suptitle("Sextans A")
    figure.savefig(IMAGES / "sextans-a.png", dpi=100)
    isolate_network()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, SAMP_HUB=f"std-lockurl:file://{home}/.samp")
        os.chdir(home)
        mc.write_table(simulated_field(), source := Path("massclass-demo-input.vot"))
        with desktop() as peer, mc.Bridge(distance=DISTANCE), Topcat(peer, Path(home)).running(source) as topcat:
            topcat.broadcast()
            topcat.table(2)
            click(100, 118)
            click(420, 220)
            _screenshot("topcat.png")
        with desktop() as peer, mc.Bridge(distance=DISTANCE, colour=True), Aladin(peer).running() as aladin:
            aladin.script(f"load {source}")
            aladin.wait_for("NbObj")
            aladin.script(f"select {source}")
            aladin.broadcast()
            aladin.wait_for("Type    Filter")
            aladin.script(f"hide {source}")
            xdotool("mousemove", 654, 387, "click", "--repeat", 4, "--delay", 400, 4, "mousemove", 100, 500)
            _screenshot("aladin.png")


if __name__ == "__main__":
    main()
