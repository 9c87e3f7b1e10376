"""Every example in the manual runs, and every link leads somewhere.

On each page, in order: a block that names a file is written to it, a `python` block is
executed, and the `elfkb` lines of an `sh` block are run. `console` blocks are only shown.
"""

import re
import shlex
from pathlib import Path

import pytest

from elfkb.shell.main import execute

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+) *(\S*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NAMED = re.compile(r"# (\S+\.\w+)\n")


def run_line(line, capsys):
    command, _, output = line.partition(" > ")
    capsys.readouterr()
    status = execute(shlex.split(command, comments=True)[1:])
    printed = capsys.readouterr()
    assert not status, f"{line}\n{printed.err}"
    if output:
        Path(output.split()[0]).write_text(printed.out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("ELFKB", raising=False)
    namespace = {"__name__": "__main__"}
    for language, file, text in BLOCK.findall(page.read_text()):
        if name := file or (NAMED.match(text) or [None, None])[1]:
            Path(name).write_text(text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                if line.startswith("elfkb "):
                    run_line(line, capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"docs/(\w+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}
