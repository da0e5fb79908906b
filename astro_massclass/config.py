"""Settings, through astropy.config: ``astro_massclass.conf``, or the file ``astro_massclass.cfg``."""

from typing import Any

from astropy import config


class _ConfigItem(config.ConfigItem):
    rootname = "astro_massclass"


_Item: Any = _ConfigItem  # reading an item gives its value


class Conf(config.ConfigNamespace):
    """Where the archives are, and how long to wait for them."""

    gaia_url = _Item("https://gea.esac.esa.int/tap-server/tap", "Gaia's TAP service")
    gaia_table = _Item("gaiadr3.gaia_source", "Gaia's table")
    gaia_release = _Item(["DR3", "DR2"], "The release in gaia_table, which sets the epoch and the parallax zero point")
    ps1_url = _Item("https://mast.stsci.edu/vo-tap/api/v0.1/mast_catalogs", "Pan-STARRS's TAP service")
    ps1_table = _Item("ps1_dr2.mean_object", "Pan-STARRS's table of mean magnitudes")
    vizier_url = _Item("https://tapvizier.cds.unistra.fr/TAPVizieR/tap", "VizieR's TAP service")
    spitzer_table = _Item("", "A Spitzer table at vizier_url, to use in place of the one that is discovered")
    spitzer_columns = _Item("", "Its columns, where their names don't settle them: irac1=COL,irac2=COL")
    irsa_url = _Item("https://irsa.ipac.caltech.edu/TAP", "IRSA's TAP service")
    seip_table = _Item("slphotdr4", "The source list of the Spitzer Enhanced Imaging Products")
    sdss_url = _Item("https://skyserver.sdss.org", "SDSS SkyServer")
    sdss_release = _Item(17, "The SDSS data release")
    sdss_interval = _Item(1.1, "Seconds between SkyServer queries, of which 60 a minute are allowed", "float(min=0)")
    timeout = _Item(120.0, "Seconds to wait for one answer", "float(min=0.001)")
    job_timeout = _Item(1200.0, "Seconds to wait for an asynchronous job", "float(min=0)")
    retries = _Item(3, "How often a failed query is tried again", "integer(min=0)")
    backoff = _Item(2.0, "Seconds before the first retry; each wait is twice the last", "float(min=0)")
    max_rows = _Item(100_000, "Rows asked for in one query; a tile with more is split", "integer(min=1)")
    max_cones = _Item(50, "Cones in one query, for scattered positions", "integer(min=1)")
    tile_radius = _Item(0.25, "Radius of the largest cone asked for, in degrees", "float(min=0.001)")
    cache_dir = _Item("", "Where finished tiles are kept; empty for astropy's cache folder for this package")


conf = Conf()
