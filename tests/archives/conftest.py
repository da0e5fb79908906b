import pytest

from astro_massclass.progress import Stop

from ..helpers import free_port
from .services import routes_at


@pytest.fixture(autouse=True)
def _nothing_but_loopback(request):
    """Every route leads to a closed port on loopback, until a test gives it a server."""
    if request.node.get_closest_marker("remote_data"):
        yield
        return
    with routes_at(f"http://127.0.0.1:{free_port()}"):
        yield


@pytest.fixture
def pauses(monkeypatch):
    """The pauses between retries, which are noted and not made."""
    noted, sleep = [], Stop.sleep
    monkeypatch.setattr(
        Stop, "sleep", lambda stop, seconds: (seconds >= 1 and noted.append(seconds), sleep(stop, 0.01))
    )
    return noted
