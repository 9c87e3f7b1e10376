"""Write docs/images/report.png: the report of `elfkb demo` in Chromium, as two columns."""

import base64
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

import elfkb

IMAGE = Path(__file__).parent / "images" / "report.png"
WIDTH = 1000


def column(page: Page, first: str, last: str) -> str:
    """The page from one element down to another, as an image tag."""
    top, bottom = (page.locator(selector).first.bounding_box() for selector in (first, last))
    assert top and bottom
    height = bottom["y"] + bottom["height"] - top["y"]
    clip = {"x": 0, "y": top["y"] - 28, "width": WIDTH, "height": height + 38}
    picture = base64.b64encode(page.screenshot(clip=clip, full_page=True)).decode()
    return f'<img src="data:image/png;base64,{picture}">'


def main() -> None:
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        kb, report = Path(folder) / "demo.db", Path(folder) / "demo.html"
        command = [Path(sys.executable).with_name("elfkb"), "--kb", kb, "demo"]
        subprocess.run(command, check=True, capture_output=True)
        elfkb.open(kb).run().report(report)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.goto(report.as_uri())
        columns = column(page, ".summary", "#learning"), column(page, "#replay", "#feature")
        sheet = browser.new_page(viewport={"width": 2 * WIDTH, "height": 800})
        style = "margin: 0; display: flex; align-items: start; background: #fbfaf7"
        sheet.set_content(f'<body style="{style}">{"".join(columns)}')
        sheet.screenshot(path=IMAGE, full_page=True)


if __name__ == "__main__":
    main()
