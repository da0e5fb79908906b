"""Measure the package. With no names, every speed and memory figure is measured, as a ratio to its baseline."""

from __future__ import annotations

import argparse
import os
import warnings
from pathlib import Path

from astropy import log

from . import archives, census, features, files, foreground, massive, paper, properties, recipes, sdss, speed, targets

SPEED = {
    "classify": speed.classify,
    "start-up": files.start_up,
    "matching": speed.matching,
    "bridge": speed.bridge,
    "chunks": files.chunks,
    "text-formats": files.text_formats,
    "other-models": recipes.classifying,
    "training": recipes.training,
    "training-forest": recipes.training_forest,
    "galaxy": archives.memory,
    "features": features.run,
}
ACCURACY = {
    "massive": massive.run,
    "fields": massive.fields,
    "own-spectra": massive.own_spectra,
    "massive-card": massive.write_scores,
    "massive-paper": paper.run,
    "sdss": sdss.classes,
    "sdss-outside": sdss.outside,
    "sdss-kinds": sdss.kinds,
    "sdss-paper": sdss.paper,
    "foreground": foreground.run,
    "census": census.run,
    "properties": properties.run,
    "targets": targets.run,
}


def main() -> None:
    """Run the parts that are named."""
    parts = SPEED | ACCURACY
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(parts))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of real catalogues")
    options = parser.parse_args()
    if unknown := set(options.names) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    if not options.data.is_dir():
        parser.error(f"the real catalogues are not in {options.data}")
    log.setLevel("WARNING")
    warnings.simplefilter("ignore")
    print(f"{os.cpu_count()} cores")
    for name in options.names or SPEED:
        print(f"\n## {name}: {parts[name].__doc__}", flush=True)
        parts[name](options.data.resolve())


if __name__ == "__main__":
    main()
