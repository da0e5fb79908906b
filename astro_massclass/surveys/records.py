"""Records."""

from __future__ import annotations

from dataclasses import dataclass

AB_JY = 3630.780547701003


@dataclass(frozen=True)
class Band:
    """A filter.

    Attributes
    ----------
    name
        What ``columns=`` calls it.
    survey
        ``"ps1"``, ``"irac"`` or ``"sdss"``. A user's own band has ``"own"``, or ``"own-ab"``
        where its training column was in AB magnitudes or flux density.
    zero_jy
        Flux density of magnitude zero, in Jy; None where it isn't known.
    extinction
        Magnitudes of extinction for each magnitude of E(B-V); None where it isn't known.
    micron
        Wavelength, for plots.
    column
        For a user's own band, the column that it was trained from.
    """

    name: str
    survey: str
    zero_jy: float | None = None
    extinction: float | None = None
    micron: float | None = None
    column: str | None = None

    @property
    def label(self) -> str:
        """The band as papers print it."""
        return {"irac1": "[3.6]", "irac2": "[4.5]"}.get(self.name, self.name)
