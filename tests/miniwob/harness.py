"""Serves MiniWoB++ on loopback and plays its episodes through `civetta mcp`.

Only `Harness` runs script in a page: to seed it, and to judge it.
"""

import functools
import http.server
import json
import os
import pathlib
import subprocess
import threading

PAGES = pathlib.Path(os.environ["MINIWOB_PAGES"]) / "miniwob" / "html"
TASKS = sorted(page.stem for page in (PAGES / "miniwob").glob("*.html"))

# One episode, with no clock, no second try and no sight of the reward.
START = """
Math.seedrandom(SEED);
core.EPISODE_MAX_TIME = 86400000;
core.startEpisodeReal();
core.clearTimer();
core.startEpisode = () => {};
for (const id of ['reward-display', 'click-canvas']) document.getElementById(id).style.display = 'none';
"""


class Refused(Exception):
    """A tool's error."""


class Pages(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def guess_type(self, path):
        return super().guess_type(path).replace("text/html", "text/html; charset=utf-8")

    def log_message(self, *_):
        pass


class Harness:
    def __init__(self):
        self.site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Pages, directory=PAGES))
        threading.Thread(target=self.site.serve_forever, daemon=True).start()
        command = [os.environ["CIVETTA"], "mcp"]
        self.host = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.last_id = 0
        client = {"name": "miniwob", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})

    def close(self):
        self.host.stdin.close()
        self.host.wait()
        self.site.shutdown()

    def send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.host.stdin, flush=True)

    def request(self, method, params):
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        return next(reply for reply in map(json.loads, self.host.stdout) if reply.get("id") == self.last_id)["result"]

    def call(self, tool, **arguments):
        """The first part of a tool's result: its text, or its picture in Base64."""
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        part = result["content"][0]
        if result.get("isError"):
            raise Refused(part["text"])
        return part.get("text", part.get("data"))

    def evaluate(self, code):
        return self.call("execute", action={"type": "evaluate_js", "code": code}, observe=False)

    def begin(self, task, seed):
        url = f"http://127.0.0.1:{self.site.server_port}/miniwob/{task}.html"
        self.call("execute", action={"type": "goto", "url": url, "wait_until": "load"}, observe=False)
        self.evaluate(START.replace("SEED", str(seed)))

    def read(self, expression):
        return json.loads(self.evaluate(f"'<<' + JSON.stringify({expression})").partition("<<")[2])

    def reward(self):
        return self.read("WOB_DONE_GLOBAL ? WOB_RAW_REWARD_GLOBAL : null")
