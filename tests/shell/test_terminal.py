"""The real REPL, through a pseudo-terminal."""

import re

import pytest
from shell_driver import run
from shell_terminal import Terminal

UP, DOWN, RIGHT, LEFT, HOME, END = (f"\x1b[{key}" for key in "ABCDHF")
CTRL_C, CTRL_D, CTRL_U = "\x03", "\x04", "\x15"


@pytest.fixture
def open_terminal(here):
    def opened(*arguments, **environment):
        return Terminal(*arguments, folder=here, XDG_STATE_HOME=str(here), **environment)

    return opened


def test_completion_moving_and_history(open_terminal):
    best = run("rank", "--json").json[0]
    with open_terminal() as terminal:
        terminal.ready()
        assert terminal.screen.display[-1].startswith(" demo │ frame")
        terminal.press("lin\t--dep\t")
        terminal.until(lambda: terminal.line == "elfkb> lineage --depth ")
        terminal.press(CTRL_U + "show ")
        terminal.see(best["rule"])
        terminal.press("\t\r")
        terminal.see(f"Feature {best['id']}: {best['rule']}")
        terminal.ready()
        terminal.press("explain --row 1 wea\tr\t\r")
        terminal.see("weather=rain", "= score")
        terminal.enter("rnak")
        terminal.see("Did you mean 'rank'?")
        terminal.ready()
        terminal.press("half a line" + CTRL_C)
        terminal.see("half a line")
        terminal.enter("goto 1")
        terminal.enter("next")
        terminal.until(lambda: terminal.line == "elfkb@2> ")
        terminal.press("\r")
        terminal.until(lambda: "frame 3 of" in terminal.screen.display[-1])
        terminal.press(CTRL_D)
        assert terminal.status() == 0
    with open_terminal("--run", "mux@1") as terminal:
        terminal.ready()
        assert terminal.line == "elfkb@1> "
        terminal.press("expl")
        terminal.see("explain --row 1 weather=rain")  # The suggestion from last time.


def test_the_player(open_terminal):
    last = run("status", "mux", "--json").json["frames"] - 1
    first_event = next(e for e in run("events", "--run", "mux", "--json").json if e["frame"])
    with open_terminal("--run", "mux") as terminal:

        def at(frame, state="paused"):
            terminal.see(f"mux  frame {frame} of", state, "q quit")

        terminal.enter("replay --speed 0.1")
        at(0, "playing")
        terminal.press(END)
        at(last)
        terminal.press(LEFT + LEFT + RIGHT)
        at(last - 1)
        terminal.press("5")
        at(last // 2)
        terminal.press(HOME + DOWN)
        at(first_event["frame"])
        terminal.see("born", first_event["rule"], "weight", "┌")
        terminal.press("+" * 12 + " ")
        at(last)
        terminal.press(HOME + RIGHT + "q")
        terminal.until(lambda: terminal.line == "elfkb@1> ")


def test_ctrl_c_returns_to_the_prompt(open_terminal):
    name = "a-name-quite-long"  # The line of progress would fill the screen's width.
    with open_terminal() as terminal:
        terminal.enter(f"train multiplexer --method paper --steps 1e12 --name {name}")
        terminal.until(lambda: re.search(r"long .* step [1-9].*…", terminal.text))
        with open_terminal("watch", "--every", "0.1") as watcher:
            watcher.see("long  frame", "weight")
            terminal.press(CTRL_C)
            assert watcher.status() == 0 and "paused" in watcher.text
        terminal.see(f"To go on: resume --run {name}")
        terminal.ready()
        assert "%" not in terminal.text
        assert "paused" in terminal.screen.display[-1]
        terminal.enter("quit")
        assert terminal.status() == 0


def test_long_output_is_paged_and_no_color_is_obeyed(open_terminal):
    with open_terminal(PAGER="sed s/^/paged:/", NO_COLOR="1") as terminal:
        terminal.enter("rank")
        terminal.see("covers")
        terminal.enter("plot weights")
        terminal.see("weights", "•  ")
        assert "paged:" not in terminal.text
        terminal.enter("help")
        terminal.see("paged:")
        assert not re.search(r"\x1b\[[\d;]*\b(3[0-8]|4[0-8]|9[0-7])(;[\d;]*)?m", terminal.received)


def test_demo_opens_the_repl(tmp_path):
    with Terminal("demo", folder=tmp_path, XDG_STATE_HOME=str(tmp_path)) as terminal:
        terminal.see("Now try", "weather = rain")
        terminal.enter("delete demo")
        terminal.see("for good? [y/N]")
        terminal.press("y\r")
        terminal.see("Deleted demo", "no run")
