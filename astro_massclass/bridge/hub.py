"""One registration with a SAMP hub: on loopback, and offering nothing that wasn't asked for."""

from __future__ import annotations

import contextlib
import http.client
import re
import threading
import unicodedata
import xmlrpc.client
from collections.abc import Callable, Mapping
from concurrent.futures import Future, InvalidStateError
from typing import TypeVar

from pyvo import samp

from ..errors import MassclassError
from ..progress import in_background

#: What a hub that is absent, dying or has forgotten us can raise.
HUB_ERRORS = (
    OSError,
    LookupError,
    ValueError,
    http.client.HTTPException,
    xmlrpc.client.Error,
    samp.SAMPHubError,
    samp.SAMPClientError,
)

#: The parameters of a message: text, and lists and maps of text.
Parameters = Mapping[str, object]
Handler = Callable[[str, str | None, Parameters], None]
_Value = TypeVar("_Value")

#: The key that only a bridge's metadata has.
BRIDGE_KEY = "massclass.bridge"

# How long a hub that hangs may hold up the bridge's exit.
_LEAVING_SECONDS = 3
#: A hub that is silent for this long, as that of a suspended TOPCAT is, counts as gone.
SILENT_SECONDS = 15


def is_bridge(about: dict[str, str]) -> bool:
    """Say whether a client's metadata is that of a bridge."""
    return BRIDGE_KEY in about


def samp_text(text: str) -> str:
    """Spell text in ASCII, the only characters that the hub inside TOPCAT and Aladin passes on."""

    def spelt(letter: str) -> str:
        if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (?:FINAL )?(\w+)", unicodedata.name(letter, "")):
            return greek[2].lower() if greek[1] == "SMALL" else greek[2].title()
        if unicodedata.combining(letter):
            return ""
        if letter.isspace():
            return " "
        return letter if " " <= letter <= "~" else "?"

    return "".join(map(spelt, unicodedata.normalize("NFKD", text)))


def start_thread(work: Callable[..., object], *arguments: object) -> threading.Thread:
    """Run something in a thread that won't keep the program from ending. Nobody waits, so an error is printed."""
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


def _within(seconds: float, work: Callable[..., _Value], *arguments: object) -> _Value:
    """Call the hub, or raise TimeoutError: pyvo's calls have no time-out."""
    return in_background(lambda: work(*arguments)).result(seconds)


def persistently(send: Callable[..., _Value], *arguments: object) -> _Value:
    """Hand a message to the hub. pyvo's, when busy, trips over its own list of threads before it has sent anything."""
    for _ in range(4):
        try:
            return send(*arguments)
        except samp.SAMPProxyError as error:
            if "list.remove" not in str(error):
                raise
    return send(*arguments)


class Connection:
    """Registers with the running hub, or raises one of `HUB_ERRORS`.

    `handlers` maps an MType to a function of the sender's id, the message's id (None if no reply is
    expected) and its parameters. Each message is handled in a thread of its own.
    """

    def __init__(self, metadata: dict[str, str], handlers: Callable[[Connection], Mapping[str, Handler]]) -> None:
        self._hub = samp.SAMPHubProxy()
        self._names: dict[str, str] = {}
        _within(SILENT_SECONDS, self._hub.connect)
        with samp.conf.set_temp("use_internet", False):  # or pyvo fetches a web page to choose its host name
            self._client = samp.SAMPClient(self._hub, metadata=dict(metadata), addr="127.0.0.1")
        self._client.unbind_receive_call("client.env.get", declare=False)  # it hands out the environment
        for mtype, handler in handlers(self).items():
            self._client.bind_receive_message(mtype, self._receiver(handler), declare=False)
        self._client.start()
        try:
            self._client.register()
        except BaseException:
            self._client.stop()
            raise

    @staticmethod
    def _receiver(handler: Handler) -> Callable[..., None]:
        def receive(
            key: str, sender: str, message_id: str | None, mtype: str, parameters: Parameters, extra: object
        ) -> None:
            start_thread(handler, sender, message_id, parameters)

        return receive

    @property
    def _key(self) -> str:
        return str(self._client.get_private_key())

    def is_alive(self) -> bool:
        """Say whether the hub still knows us."""
        try:
            registered = _within(SILENT_SECONDS, self._hub.get_registered_clients, self._key)
        except HUB_ERRORS:
            return False
        # A client gives its name a moment after it has joined.
        known = {client: name for client, name in self._names.items() if name != client}
        self._names = {client: known.get(client) or str(self.about(client)["samp.name"]) for client in registered}
        return True

    def programs(self) -> list[str]:
        """Return the names of the other clients, as of the last `is_alive`."""
        # A hub lists itself too, as "Hub" or "PyVO SAMP Hub", and pyvo doesn't tell its id.
        return [name for name in self._names.values() if not name.endswith("Hub")]

    def about(self, client: str) -> dict[str, str]:
        """Return a client's metadata, in which there is always a ``samp.name``."""
        try:
            return {"samp.name": client} | dict(_within(SILENT_SECONDS, self._hub.get_metadata, self._key, client))
        except HUB_ERRORS:
            return {"samp.name": client}

    def subscribers(self, mtype: str) -> dict[str, dict[str, str]]:
        """Return the metadata of the other clients that take an MType, by their ids."""
        try:
            clients = _within(SILENT_SECONDS, self._hub.get_subscribed_clients, self._key, mtype)
        except HUB_ERRORS as error:
            raise MassclassError("The SAMP hub didn't answer.") from error
        return {client: self.about(client) for client in clients if client != self._client.get_public_id()}

    def call(self, client: str, tag: str, mtype: str, parameters: Parameters, reply: Future[str | None]) -> None:
        """Send a message. `reply` gets the client's error text, or None, if it ever replies."""

        def answer(error: str | None) -> None:
            self.forget(tag)
            with contextlib.suppress(InvalidStateError):  # the first answer stands
                reply.set_result(error)

        def replied(key: str, responder: str, tag: str, response: dict) -> None:
            is_error = response.get("samp.status") == samp.SAMP_STATUS_ERROR
            answer(str(response.get("samp.error", {}).get("samp.errortxt", "no reason given")) if is_error else None)

        self._client.bind_receive_response(tag, replied)
        try:
            persistently(self._hub.call, self._key, client, tag, {"samp.mtype": mtype, "samp.params": parameters})
        except HUB_ERRORS as error:
            answer(f"the hub couldn't reach it ({error})")

    def forget(self, tag: str) -> None:
        """Stop waiting for a reply."""
        with contextlib.suppress(KeyError):
            self._client.unbind_receive_response(tag)

    def notify(self, client: str, mtype: str, parameters: Parameters) -> None:
        """Send a message that needs no reply."""
        with contextlib.suppress(*HUB_ERRORS):
            persistently(self._hub.notify, self._key, client, {"samp.mtype": mtype, "samp.params": parameters})

    def reply(self, message_id: str | None, error: str | None = None) -> None:
        """Answer a message, if its sender waits for that and is still there."""
        response: dict[str, object] = {"samp.status": samp.SAMP_STATUS_OK, "samp.result": {}}
        if error is not None:
            response = {"samp.status": samp.SAMP_STATUS_ERROR, "samp.error": {"samp.errortxt": samp_text(error)}}
        if message_id is not None:
            with contextlib.suppress(*HUB_ERRORS):
                persistently(self._hub.reply, self._key, message_id, response)

    def close(self) -> None:
        """Unregister, without hanging on a hub that hangs."""
        with contextlib.suppress(*HUB_ERRORS):
            _within(_LEAVING_SECONDS, self._client.unregister)
        with contextlib.suppress(*HUB_ERRORS):
            self._client.stop(_LEAVING_SECONDS)
