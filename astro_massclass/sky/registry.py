"""The 26 galaxies of Maravelias et al. 2026 (A&A 709, A218), and the Magellanic Clouds.

Centres, sizes and angles: OpenNGC (NED and HyperLEDA; CC-BY-SA-4.0), and HyperLEDA for Phoenix and Pegasus.
Distances: the paper's authors. Half-light radii: the Local Volume Database (A. B. Pace).
E(B-V) is that of the map of Schlegel et al. 1998: as McConnachie 2012 lists it, or else from the A_B of the Catalog
and Atlas of the Local Volume galaxies, over 4.315. The map fails at IC 10's latitude: its value is that measured
from its stars by Sanna et al. 2008 (ApJ 688, L69), 0.78, over the 0.884 by which the map overstates a true reddening.

The Clouds: sizes from the RC3; distances from Pietrzynski et al. 2019 and Graczyk et al. 2020; the foreground reddening
that Schlegel et al. 1998 give for them; and motions from Gaia Collaboration (Luri et al.) 2021, with a scatter that
covers their rotation.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from astropy import units as u

from ..hints import Floats, Ints
from .geometry import Ellipse, separation

#: The Spitzer catalogues in VizieR.
KHAN15, KHAN17, WILLIAMS16, DUSTINGS = "J/ApJS/219/42", "J/ApJS/228/5", "J/A+A/587/A121", "J/ApJS/216/10"


@dataclass(frozen=True)
class Galaxy:
    """A galaxy.

    Positions and `pa` are in degrees, `d25` (a diameter) and `half_light` (a radius) in arcminutes.
    `motion` is the proper motion in RA (times cos Dec) and in Dec, and the scatter of the stars about it, in mas/yr.
    """

    name: str
    ra: float
    dec: float
    d25: float
    axis_ratio: float
    pa: float
    half_light: float = 0.0
    mpc: float = np.nan
    ebv: float = np.nan
    spitzer: str | None = None
    aliases: str = ""
    motion: tuple[float, float, float] = (0.0, 0.0, 0.05)

    @property
    def distmod(self) -> float:
        """The distance modulus."""
        return float(5 * np.log10(self.mpc) + 25)

    @property
    def _semi_major(self) -> float:
        """In degrees. The isophote D25 is too small for the dwarfs."""
        return max(self.d25 / 2, 1.5 * self.half_light) / 60

    @property
    def radius(self) -> float:
        """Degrees from the centre within which a star is taken to belong: as far as the published catalogues reach."""
        return max(0.8 * self.d25, 2 * self.half_light) / 60

    @property
    def ellipse(self) -> Ellipse:
        """The main body."""
        from astropy.coordinates import SkyCoord

        a = self._semi_major * u.deg
        return Ellipse(SkyCoord(self.ra, self.dec, unit="deg"), a, a * self.axis_ratio, self.pa * u.deg)


# fmt: off
GALAXIES = (
    Galaxy("WLM", 0.4923, -15.4609, 10.47, 0.339, 5, 4.1, 0.96, 0.038, DUSTINGS,
           "DDO 221, Wolf-Lundmark-Melotte, PGC 143"),
    Galaxy("NGC 55", 3.7233, -39.1966, 29.85, 0.102, 101, 5.16, 1.99, 0.013, WILLIAMS16),
    Galaxy("IC 10", 5.0723, 59.3038, 6.76, 0.892, 129, 2.65, 0.78, 0.88, DUSTINGS),
    Galaxy("M31", 10.6848, 41.2691, 177.83, 0.392, 35, 0, 0.75, 0.063, KHAN17, "NGC 224, Andromeda"),
    Galaxy("NGC 247", 11.7856, -20.7604, 19.68, 0.282, 167, 0, 3.56, 0.019, KHAN15),
    Galaxy("NGC 253", 11.8880, -25.2882, 26.79, 0.171, 53, 0, 3.61, 0.019, WILLIAMS16, "Sculptor Galaxy"),
    Galaxy("NGC 300", 13.7228, -37.6844, 19.41, 0.673, 114, 0, 1.94, 0.013, KHAN15),
    Galaxy("IC 1613", 16.1991, 2.1178, 18.32, 0.936, 50, 7.57, 0.72, 0.025, DUSTINGS, "DDO 8"),
    Galaxy("M33", 23.4620, 30.6602, 62.09, 0.592, 23, 0, 0.85, 0.041, KHAN15, "NGC 598, Triangulum"),
    Galaxy("Phoenix", 27.7761, -44.4447, 2.4, 0.851, 36, 2.43, 0.43, 0.016, DUSTINGS, "Phoenix Dwarf, ESO 245-7"),
    Galaxy("NGC 1313", 49.5669, -66.4982, 11.07, 0.826, 27, 0, 4.21, 0.109, KHAN17),
    Galaxy("NGC 2366", 112.2278, 69.2158, 4.37, 0.33, 31, 0, 3.21, 0.037, WILLIAMS16),
    Galaxy("NGC 2403", 114.2142, 65.6026, 19.95, 0.505, 126, 0, 3.13, 0.042, KHAN15),
    Galaxy("M81", 148.8882, 69.0653, 21.63, 0.52, 157, 0, 3.61, 0.083, KHAN15, "NGC 3031"),
    Galaxy("Sextans B", 150.0004, 5.3322, 4.9, 0.631, 101, 1.06, 1.38, 0.031, DUSTINGS, "Sex B, DDO 70, UGC 5373"),
    Galaxy("NGC 3109", 150.7787, -26.1596, 16.0, 0.171, 93, 4.3, 1.37, 0.067, None, "DDO 236"),
    Galaxy("NGC 3077", 150.8295, 68.7339, 5.21, 0.829, 49, 0, 3.75, 0.067, KHAN17),
    Galaxy("Sextans A", 152.7533, -4.6928, 5.25, 0.851, 0, 2.47, 1.41, 0.045, DUSTINGS, "Sex A, DDO 75, PGC 29653"),
    Galaxy("NGC 4214", 183.9132, 36.3269, 6.79, 0.778, 128, 0, 2.82, 0.021, WILLIAMS16),
    Galaxy("NGC 4736", 192.7211, 41.1204, 7.74, 0.863, 105, 0, 4.34, 0.019, KHAN17, "M94"),
    Galaxy("NGC 4826", 194.1818, 21.6830, 10.52, 0.507, 114, 0, 4.36, 0.042, KHAN17, "M64"),
    Galaxy("M83", 204.2540, -29.8654, 13.61, 0.971, 45, 0, 4.79, 0.065, KHAN17, "NGC 5236"),
    Galaxy("NGC 5253", 204.9832, -31.6401, 5.01, 0.423, 43, 0, 3.55, 0.056, WILLIAMS16),
    Galaxy("NGC 6822", 296.2406, -14.8034, 17.38, 0.964, 27, 11.95, 0.46, 0.231, KHAN15, "Barnard's, DDO 209"),
    Galaxy("Pegasus", 352.1508, 14.7429, 4.68, 0.589, 118, 3.81, 0.95, 0.068, DUSTINGS,
           "Peg DIG, Pegasus DIG, Pegasus dIrr, Peg dIrr, Pegasus Dwarf, Pegasus Dwarf Irregular, DDO 216, UGC 12613"),
    Galaxy("NGC 7793", 359.4576, -32.5910, 10.42, 0.581, 89, 0, 3.39, 0.019, KHAN15),
    Galaxy("LMC", 80.8938, -69.7561, 646.0, 0.851, 170, 0, 0.04959, 0.075, None, "Large Magellanic Cloud",
           (1.86, 0.39, 0.35)),
    Galaxy("SMC", 13.1867, -72.8286, 316.0, 0.589, 45, 0, 0.06244, 0.037, None, "Small Magellanic Cloud, NGC 292",
           (0.73, -1.23, 0.25)),
)
#: Galaxies whose stars would spoil the foreground fit of M31.
COMPANIONS = (
    Galaxy("M32", 10.6743, 40.8653, 7.74, 0.628, 170, 0.47),
    Galaxy("M110", 10.0920, 41.6853, 16.22, 0.591, 170, 2.46),
)
# fmt: on


def _key(name: str) -> str:
    word = re.sub(r"(?<!\d)0+(?=\d)", "", name.lower().replace("messier", "m"))
    return re.sub(r"[\W_]|^the\b|(?<!sculptor )galaxy$", "", word)


def galaxy_named(name: str) -> Galaxy | None:
    """Look a galaxy up, in any of its usual spellings."""
    wanted = _key(name.strip())
    return next((g for g in GALAXIES if wanted and wanted in map(_key, [g.name, *g.aliases.split(", ")])), None)


def hosts(ra: Floats, dec: Floats, among: Collection[str] | None = None) -> Ints:
    """Return for each position the place in `GALAXIES` of the galaxy that it lies in, or -1."""
    host = np.full(len(ra), -1, np.intp)
    low, high = np.fmin.reduce(dec, initial=90), np.fmax.reduce(dec, initial=-90)
    for k, galaxy in enumerate(GALAXIES):
        if (among is None or galaxy.name in among) and low - galaxy.radius <= galaxy.dec <= high + galaxy.radius:
            near = np.flatnonzero(np.abs(dec - galaxy.dec) <= galaxy.radius)
            host[near[separation(ra[near], dec[near], galaxy.ra, galaxy.dec) <= galaxy.radius]] = k
    return host
