"""Notte's own SDK, unmodified, against the server that tests/e2e/server/sdk.rs starts and names in the environment."""

import functools
import http.server
import os
import threading
from pathlib import Path

import pytest

# The SDK must reach nothing but our server: no telemetry, no version check, no list of domain suffixes.
os.environ["DISABLE_TELEMETRY"] = "true"

import notte_sdk.endpoints.base
import tldextract

notte_sdk.endpoints.base._version_check_performed = True
tldextract.extract = tldextract.TLDExtract(cache_dir=None, suffix_list_urls=())


@pytest.fixture(scope="session")
def site():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=Path(__file__).parent / "pages")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def client():
    return notte_sdk.NotteClient()


@pytest.fixture
def session(client, site):
    """A session that shows the order form."""
    with client.Session() as session:
        session.execute(type="goto", url=f"{site}/form.html")
        yield session
