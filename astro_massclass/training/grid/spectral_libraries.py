"""All spectra and tracks of the training data, behind one object."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from astropy.table import Table

from .circumstellar import Dust, fit_dust
from .extended import Extended
from .photospheres import Photospheres
from .tracks import track_points


class Libraries:
    """The one grid, before any filter sees it. Each library is read when it is first used.

    Parameters
    ----------
    data : Path
        The folder that holds ``spectra`` and ``evolution``. The model card names their origin.
    """

    def __init__(self, data: Path) -> None:
        self.data = data
        self.photospheres = Photospheres(data / "spectra")
        self.extended = Extended(data / "spectra")

    @cached_property
    def silicates(self) -> Dust:
        """The dust of oxygen-rich stars."""
        return fit_dust(self.data / "spectra", "silicates")

    @cached_property
    def carbon(self) -> Dust:
        """The dust of carbon stars."""
        return fit_dust(self.data / "spectra", "amorphous-carbon")

    def tracks(self, metallicity: float = 0.0) -> Table:
        """Return the points of `track_points` at this [M/H]."""
        return track_points(self.data / "evolution", metallicity)
