import shutil

import pytest
from shell_driver import run

MUX = ["multiplexer", "--bits", 6, "--method", "paper", "--steps", 60_000]


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder whose elfkb.db holds `mux` (paper), `classes` and, the latest, `demo`."""
    folder = tmp_path_factory.mktemp("trained")
    kb = ["--kb", folder / "elfkb.db"]
    assert run(*kb, "train", *MUX, "--name", "mux", "--json").json
    rows = [f"{n % 10},{'xyz'[n % 3]},{'abcd'[n % 10 // 3]}" for n in range(300)]
    (folder / "classes.csv").write_text("\n".join(["size,shape,label", *rows]))
    table = ["table", "--data", folder / "classes.csv", "--target", "label"]
    assert run(*kb, "train", *table, "--name", "classes", "--json").json
    assert run(*kb, "demo", "--json").json
    return folder


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    """Work in a copy of the trained folder."""
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ELFKB", raising=False)
    monkeypatch.delenv("COLUMNS", raising=False)
    return tmp_path
