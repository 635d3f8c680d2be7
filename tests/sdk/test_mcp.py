"""/mcp through the official client, with the protocol's handshake and in its stateless form."""

import asyncio
import os
import time

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

URL = os.environ["NOTTE_API_URL"]


def authorised(key):
    return {"headers": {"Authorization": f"Bearer {key}"}, "timeout": 120}


@pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])
def test_a_client_browses_in_a_session_of_its_keys_owner(site, mode):
    admin = httpx2.Client(base_url=URL, **authorised(os.environ["NOTTE_API_KEY"]))
    key = admin.post("/keys", json={"name": mode, "scopes": ["sessions"]}).json()["key"]
    user = httpx2.Client(base_url=URL, **authorised(key))

    async def browse():
        transport = streamable_http_client(f"{URL}/mcp/", http_client=httpx2.AsyncClient(**authorised(key)))
        async with Client(transport, mode=mode) as mcp:

            async def call(tool, **arguments):
                return (await mcp.call_tool(tool, arguments)).content[-1].text

            assert "observe" in [tool.name for tool in (await mcp.list_tools()).tools]
            await call("execute", action={"type": "goto", "url": f"{site}/form.html"})
            assert "Order form" in await call("observe")
            assert "this server itself" in await call("execute", action={"type": "goto", "url": f"{URL}/health"})
            assert "may not use" in await call("operator", task="Order for Ada")
            assert len(user.get("/sessions").json()["items"]) == 1
            assert admin.get("/sessions").json()["items"] == []
            if mode != "legacy":
                await call("stop_session")

    asyncio.run(browse())
    deadline = time.monotonic() + 60
    while user.get("/sessions").json()["items"]:
        assert time.monotonic() < deadline, "the session outlived its client"
        time.sleep(0.05)
