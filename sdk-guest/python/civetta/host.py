"""What the host offers besides the page. `print` and `logging` go to the plugin's log."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from componentize_py_types import Err
from wit_world.imports import config as raw_config
from wit_world.imports import files as raw_files
from wit_world.imports import http as raw_http
from wit_world.imports import log as raw_log
from wit_world.imports import model as raw_model
from wit_world.imports import secrets as raw_secrets
from wit_world.imports import state as raw_state
from wit_world.imports import tls as raw_tls
from wit_world.imports.types import ErrorKind

P = ParamSpec("P")
R = TypeVar("R")


class PluginError(Exception):
    """Why a call failed. Let one from the host pass, and the user gets the host's code and hint."""

    def __init__(self, message: str, kind: ErrorKind = ErrorKind.OTHER) -> None:
        super().__init__(message)
        self.kind = kind


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """A function of the host that raises PluginError."""

    def call(*positional: P.args, **named: P.kwargs) -> R:
        try:
            return function(*positional, **named)
        except Err as error:
            raise PluginError(error.value.message, error.value.kind) from None

    return call


@dataclass
class Response:
    status: int
    url: str
    headers: dict[str, str]
    body: bytes

    def text(self) -> str:
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.body)


class Http:
    def send(
        self, url: str, method: str = "GET", headers: Mapping[str, str] | None = None, body: bytes = b""
    ) -> Response:
        """Any status is a response, not an error."""
        response = checked(raw_http.send)(raw_http.Request(method, url, list((headers or {}).items()), body))
        return Response(response.status, response.url, dict(response.headers), response.body)


class Stream:
    def __init__(self, host: str, port: int) -> None:
        connection = checked(raw_tls.connect)(host, port)
        self.read = checked(connection.read)
        self.write = checked(connection.write)


class Tls:
    connect = Stream


class State:
    """Values that outlast calls and updates, kept as JSON."""

    remove = staticmethod(checked(raw_state.remove))
    keys = staticmethod(checked(raw_state.keys))

    def get(self, key: str, default: Any = None) -> Any:
        stored = checked(raw_state.get)(key)
        return default if stored is None else json.loads(stored)

    def set(self, key: str, value: Any) -> None:
        checked(raw_state.set)(key, json.dumps(value).encode())


class Files:
    read = staticmethod(checked(raw_files.read))
    entries = staticmethod(checked(raw_files.entries))
    write = staticmethod(checked(raw_files.write))
    remove = staticmethod(checked(raw_files.remove))


class Config:
    get = staticmethod(checked(raw_config.get))


class Secrets:
    get = staticmethod(checked(raw_secrets.get))


class Model:
    ask = staticmethod(checked(raw_model.ask))


http, tls, state, files, config, secrets, model = Http(), Tls(), State(), Files(), Config(), Secrets(), Model()
progress = raw_log.progress
