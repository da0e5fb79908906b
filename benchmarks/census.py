"""The census and the target lists: in mixtures whose truth is known, in real fields, and on a large table."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from astropy.table import Table
from scipy.spatial import Delaunay

import astro_massclass as mc
from astro_massclass.models.schemes import MASSIVE_STARS
from astro_massclass.pipeline.classified import Classified
from astro_massclass.pipeline.fitting import luminosities
from astro_massclass.sky.positions import require_positions
from astro_massclass.sky.registry import galaxy_named

from .folds import Fold, held_out
from .measure import python
from .mixtures import CHOSEN_ON, HELD_BACK, Setting, mixture, pool

TRIALS = 100
MIN_LOG_L = 4.0
HUNTED = 10
COUNTED = ("RSG", "BSG", "YSG", "WR")
LARGE = 900_000


def true_counts(out: Table) -> dict[str, int]:
    """Count a classified mixture's members by their labels, each with the luminosity that it has in its true class."""
    members = out[np.isin(out["truth"], MASSIVE_STARS)]
    log_l = luminosities(Classified(members), {name: members["truth"] == name for name in MASSIVE_STARS})[0]
    return {name: int(np.sum((log_l >= MIN_LOG_L) & (members["truth"] == name))) for name in COUNTED}


def trial(table: Table, model: mc.Model, setting: Setting) -> dict[str, tuple[float, ...]]:
    """Return, for each figure, the truth and the estimate; and for counts, the interval."""
    out = mc.classify(table, model, distance=setting.host, system={"wfc3": "vega", "acs": "vega"}, quiet=True)
    counts = {row["class"]: row for row in mc.census(out, MIN_LOG_L, quiet=True)}
    figures = {name: (truth, *counts[name]["count", "low", "high"]) for name, truth in true_counts(out).items()}
    listed = mc.targets(out, "WR", n=HUNTED)
    return figures | {f"best {HUNTED} WR": (np.sum(listed["truth"] == "WR"), listed.meta["MC_EXPEC"])}


def described(truth: np.ndarray, found: np.ndarray, *interval: np.ndarray) -> str:
    """Give the mean truth and estimate; and the bias, the coverage and the half width of an interval."""
    text = f"true {truth.mean():.1f}, estimated {found.mean():.1f}"
    if not interval or truth.mean() < 1:
        return text
    low, high = interval
    return (
        f"{text} ({found.sum() / truth.sum() - 1:+.0%}), covered {np.mean((low <= truth) & (truth <= high)):.0%}, "
        f"half width {np.sum(high - low) / 2 / truth.sum():.0%}"
    )


def mixtures(folds: list[Fold], setting: Setting, trials: int = TRIALS) -> None:
    """Print the bias and the coverage of one kind of mixture."""
    rng, pools = np.random.default_rng(0), [pool(fold, setting) for fold in folds]
    results = [
        trial(mixture(pools[k % len(folds)], setting, rng), folds[k % len(folds)].model, setting) for k in range(trials)
    ]
    for name in results[0]:
        print(f"  {name}: {described(*np.transpose([result[name] for result in results]))}", flush=True)


def _in_brief(counts: Table) -> str:
    return ", ".join("{} {:.0f} ({:.0f} to {:.0f})".format(*row["class", "count", "low", "high"]) for row in counts)


def sextans_a(data: Path) -> None:
    """Print the counts of two catalogues of one galaxy, over the area that they share."""
    names = ("sextans_a.csv", "sextans_a_jhk.csv")
    results = [mc.classify(mc.read_table(data / "fields" / name), quiet=True) for name in names]
    points = [np.column_stack(require_positions(out)) for out in results]
    for name, out, own, other in zip(names, results, points, points[::-1], strict=True):
        out["shared"] = Delaunay(other).find_simplex(own) >= 0
        for limit in (4.0, 4.5, 5.0):
            counts = mc.census(out, limit, "BSG,YSG,RSG", by="shared", quiet=True)
            ratio = counts.meta["ratios"].get("shared True: BSG/RSG", "withheld")
            print(f"{name} above {limit}: {_in_brief(counts[counts['shared']])}; BSG/RSG {ratio}")
    red = mc.targets(results[0], "RSG")
    print("Sextans A, ranks of the three brightest RSGs:", red["target_rank"][np.argsort(red["3.6Mag"])[:3]].tolist())


def fields(data: Path) -> None:
    """Print the counts of a table that was cut in colour, and of one in which most rows lack a luminosity."""
    cut = mc.classify(mc.read_table(data / "fields/m101_jwst.csv"), system="vega", quiet=True)
    print("M101, cut in colour, above 5:", _in_brief(mc.census(cut, 5, "RSG,GAL", quiet=True)))
    out = mc.classify(mc.read_table(data / "fields/ngc2403_east.csv"), quiet=True)
    counts = mc.census(out, 4.5, quiet=True)
    print("NGC 2403 above 4.5:", _in_brief(counts), *counts.meta["comments"], sep="\n  ")
    best = mc.targets(out, "RSG", n=30)
    outside = ~galaxy_named("NGC 2403").ellipse.contains(*require_positions(best))
    print(f"NGC 2403, best 30 RSGs: {outside.sum()} outside R25, {best.meta['MC_EXPEC']:.1f} expected true")


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def cost(data: Path) -> None:
    """Print the CPU time of a census over that of classifying, and the memory that each command needs."""
    small, rng = mc.read_table(data / "fields/ngc2403_east.csv"), np.random.default_rng(0)
    large = small[rng.integers(len(small), size=LARGE)]
    for name in ("RA", "Dec"):
        large[name] += rng.normal(0, 0.005, LARGE)
    mc.census(mc.classify(small, quiet=True), quiet=True)  # the model and the grid are read only once
    for table in (small, large):
        results = []
        classifying = _seconds(lambda: results.append(mc.classify(table, quiet=True)))  # noqa: B023
        counting = _seconds(lambda: mc.census(results[0], quiet=True))  # noqa: B023
        print(f"{len(table):,} rows: census takes {counting / classifying:.1f} times as long as classify")
    with tempfile.TemporaryDirectory() as folder:
        mc.write_table(results[0], source := Path(folder, "in.fits"))
        for command, name in (("census", "counts.csv"), ("targets", "targets.csv"), ("report", "report.html")):
            peak = python("-m", "astro_massclass", command, source, "-o", Path(folder, name))[1]
            print(f"massclass {command}: {peak:.2f} GB at the peak")


def run(data: Path) -> None:
    """Counts and their intervals in mixtures of real sources; real fields; time and memory."""
    folds = held_out(data)
    for title, settings in (("The method was chosen on these", CHOSEN_ON), ("These were held back", HELD_BACK)):
        print(f"{title}, {TRIALS} trials each:")
        for name, setting in settings.items():
            print(name)
            mixtures(folds, setting)
    sextans_a(data)
    fields(data)
    cost(data)
