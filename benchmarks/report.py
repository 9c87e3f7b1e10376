"""The HTML report of a made-up run of 1,000 live features and 10,000 frames, in Chromium.

An action's time runs from its event until the page has been laid out again; the figure is the
median of 20. Within 100 ms an interface feels immediate.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import elfkb

from .harness import Figure, Settings, main, timed
from .storage import large_run

MAX_MEGABYTES = 15
IMMEDIATE_MS = 100

_ACTIONS = {
    "move the slider": "type('slider', Math.round(find('#slider').max * (turn + 1) / 20))",
    "choose a feature": "find(`#ranking li:nth-child(${turn + 1})`).click()",
    "search the tree": "type('search', `v${turn} `)",
    "sort the table": "find(`#table th:nth-child(${turn % 7 + 1}) button`).click()",
}
_TIMER = """turn => {
  const find = (selector) => document.querySelector(selector);
  const type = (id, value) =>
    Object.assign(find(`#${id}`), {value}).dispatchEvent(new Event('input'));
  const start = performance.now();
  %s;
  document.body.getBoundingClientRect();
  return performance.now() - start;
}"""


def measure(settings: Settings) -> Iterator[Figure]:
    size = (100, 500) if settings.quick else (1_000, 10_000)
    name = "Report of {:,} features and {:,} frames".format(*size)
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        run = elfkb.open(large_run(Path(folder) / "large.db", *size)).run()
        file = Path(folder) / "large.html"
        _, seconds = timed(lambda: run.report(file))
        megabytes = file.stat().st_size / 1e6
        small = megabytes < MAX_MEGABYTES
        yield Figure(f"{name}: MB", megabytes, target=f"under {MAX_MEGABYTES}", met=small)
        yield Figure(f"{name}: seconds to write", seconds)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        yield Figure(f"{name}: seconds to open", timed(lambda: page.goto(file.as_uri()))[1])
        for action, script in _ACTIONS.items():
            ms = median(page.evaluate(_TIMER % script, turn) for turn in range(20))
            quick = ms < IMMEDIATE_MS
            yield Figure(f"{name}: ms to {action}", ms, target=f"under {IMMEDIATE_MS}", met=quick)


if __name__ == "__main__":
    main(measure)
