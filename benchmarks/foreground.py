"""The Gaia foreground test."""

from __future__ import annotations

from pathlib import Path

import astro_massclass as mc
from tests.sky.test_foreground import CONES, REGION, flagged_shares, simulated_gaia


def run(data: Path) -> None:
    """Completeness and contamination on a simulated field of known membership, and two real cones."""
    stars = simulated_gaia()
    inside = mc.flag_foreground(stars, REGION)[REGION.contains(stars["ra"], stars["dec"])]
    is_member, kept = inside["is_member"].data, ~inside["mc_foreground"].filled(False).data
    print(f"Simulated: {is_member.sum()} members and {(~is_member).sum()} foreground stars inside the ellipse")
    print(f"Members kept: {kept[is_member].mean():.1%}")
    print(f"Foreground among those kept: {(~is_member)[kept].mean():.1%}")
    print(f"Foreground flagged: {(~kept)[~is_member].mean():.1%}")
    for name, centre in CONES.items():
        core, outside = flagged_shares(data / name, centre)
        print(f"{name}: {core:.0%} flagged in the core, {outside:.0%} outside")
