"""Scores `civetta scrape --only-main-content` against pages whose main content is known.

usage: main_content.py CIVETTA FOLDER...

Each FOLDER has a `source.html` and an `expected.html`, plain or gzipped, as Readability's test pages do. The score
compares the words of the two texts, each counted as often as it occurs.
"""

import gzip
import html
import json
import os
import re
import subprocess
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean
from threading import Thread

BROWSER = Path(__file__).parent.parent / "support" / "loopback-browser"
INLINE_TAG = re.compile(r"</?(a|abbr|b|cite|code|em|i|small|span|strong|sub|sup|u)\b[^>]*>")


def read(folder: Path, name: str) -> bytes:
    plain = folder / name
    return plain.read_bytes() if plain.exists() else gzip.decompress((folder / f"{name}.gz").read_bytes())


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"[^\W_]+", INLINE_TAG.sub("", text).lower()))


def expected_words(folder: Path) -> Counter[str]:
    markup = INLINE_TAG.sub("", read(folder, "expected.html").decode())
    return words(html.unescape(re.sub(r"<[^>]*>", " ", markup)))


def serve(folders: list[Path]) -> list[str]:
    pages = {f"/{number}/": read(folder, "source.html") for number, folder in enumerate(folders)}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200 if self.path in pages else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    Thread(target=server.serve_forever, daemon=True).start()
    return [f"http://127.0.0.1:{server.server_port}{path}" for path in pages]


def scrape(civetta: str, urls: list[str], *options: str) -> list[Counter[str]]:
    command = [civetta, "scrape", "--json", "--no-links", "--no-images", *options, *urls]
    environment = {**os.environ, "CIVETTA_CHROME": str(BROWSER)}
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return [words(json.loads(line)["markdown"]) for line in output.splitlines()]


def score(found: Counter[str], expected: Counter[str]) -> tuple[float, float, float]:
    shared = (found & expected).total()
    return shared / max(found.total(), 1), shared / expected.total(), 2 * shared / (found.total() + expected.total())


def print_row(name: str, figures: list[float]) -> None:
    print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |")


def main(civetta: str, folders: list[Path]) -> None:
    urls = serve(folders)
    print("| Page | Precision | Recall | F1 | F1 of the whole page |\n| --- | --- | --- | --- | --- |")
    rows = []
    for folder, content, whole in zip(
        folders, scrape(civetta, urls, "--only-main-content"), scrape(civetta, urls), strict=True
    ):
        expected = expected_words(folder)
        rows.append([*score(content, expected), score(whole, expected)[2]])
        print_row(folder.name, rows[-1])
    print_row("mean", [mean(column) for column in zip(*rows, strict=True)])


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], [Path(folder) for folder in sys.argv[2:]])
