"""The HTML report, in real Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright
from scripted_runs import HOSTILE, HOSTILE_TEXTS, OUTPUTS, SQUARES, write_run

import elfkb
from elfkb import Output
from elfkb.export import page_data
from elfkb.export.text import visible

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH.")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page()
    page.set_default_timeout(120_000)
    return page


@pytest.fixture
def view(tab, tmp_path):
    """Opens a report, and fails the test on any console message or request."""
    file, faults = tmp_path / "report.html", []
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.url == file.as_uri() or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_report(runs, width=1200, **options):
        elfkb.write_report(runs, file, **options)
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(file.as_uri())
        return tab

    yield open_report
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("kb") / "k.db", length=24)


def ids(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(each => Number(each.dataset.id))")


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def numbers(page, selector):
    return [float(text.split()[0].replace(",", "")) for text in texts(page, selector)]


def shown(values):
    return pytest.approx(list(values), rel=6e-4)


def slide(page, stop):
    page.fill("#slider", str(stop))


def test_it_opens_with_what_was_learned(view, script):
    run = script.run
    page = view(run)
    assert page.title() == f"{run.model.size} rules that predict sales"
    assert texts(page, ".scores b") == ["0.75"]
    assert texts(page, ".leading .rule") == [each.rule for each in run.rank(top=10)]
    assert numbers(page, ".leading .weight") == shown(each.weight for each in run.rank(top=10))
    assert page.text_content("#thinning") == ""
    for mark, happened in ("born", "births"), ("died", "deaths"):
        frames = sum(bool(getattr(frame, happened)) for frame in script.frames[1:])
        assert page.get_attribute(f"#error-chart .{mark}", "d").count("M") == frames


def test_the_slider_replays_the_tree_the_ranking_and_the_table(view, script):
    page = view(script.run)
    page.check("#dead")
    page.click("#zoom-out")
    page.click("#more")
    for frame in 0, 7, 16, 23:
        then = script.run.goto(frame)
        slide(page, frame)
        assert f"Frame {frame} of 23 · step {100 * frame:,}" in page.text_content("#moment")
        assert ids(page, "#ranking li") == [each.id for each in then.rank()]
        assert numbers(page, "#ranking .weight") == shown(each.weight for each in then.rank())
        assert sorted(ids(page, ".node")) == [each.id for each in then.features(deleted=True)]
        assert sorted(ids(page, ".node:not(.gone)")) == then.model.ids.tolist()
        assert sorted(ids(page, "#table tbody tr")) == then.model.ids.tolist()
    page.click("#play")
    page.wait_for_selector("#moment:not(:has-text('Frame 23 '))")


def test_search_folding_and_zoom(view, script):
    page = view(script.run)
    page.fill("#search", "SKY")
    matches = [each.id for each in script.run.features(deleted=True) if "sky" in each.rule]
    assert sorted(ids(page, ".node.match")) == matches != []
    page.fill("#search", f"#{matches[-1]}")
    assert ids(page, ".node") == [each.id for each in script.run.lineage(matches[-1], depth=0)]
    page.fill("#search", "")
    page.check("#dead")
    page.click("#fold")
    assert sorted(ids(page, ".node")) == sorted(each.id for each in script.run.lineage(depth=1))
    height = float(page.get_attribute("#tree svg", "height"))
    page.click("#zoom-in")
    assert float(page.get_attribute("#tree svg", "height")) == 1.25 * height
    page.click("#fit")
    page.click(".node[data-id='0'] .fold")
    assert ids(page, ".node") == [0]


def test_a_chosen_feature_shows_its_own_evidence(view, script):
    run = script.run
    page = view(run)
    feature = max(run.rank(), key=lambda each: len(run.lineage(each.id, depth=0)))
    page.click(f"#table tr[data-id='{feature.id}']")
    assert page.text_content("#feature h3") == feature.rule
    assert page.text_content(".story") == " ".join(run.why(feature.id).story)
    assert ids(page, ".ancestry li") == [each.id for each in run.lineage(feature.id, depth=0)]
    assert numbers(page, ".facts dd >> nth=0") == shown([feature.weight])
    birth = script.births[feature.id][1]
    assert numbers(page, ".xray .chosen .number") == [birth.evidence.bit_errors[birth.bit]]
    assert set(numbers(page, ".xray .number")) <= set(birth.evidence.bit_errors)
    assert numbers(page, ".rivals td.number") == [birth.evidence.merit, 0.5]
    trace = run.show(feature.id).trace
    assert page.get_attribute("#feature .line", "d").count("L") == len(trace.frames) - 1
    assert ids(page, ".node.selected") == [feature.id]
    page.click(f".ancestry li[data-id='{feature.parent}'] button")
    assert page.text_content("#feature h3") == run.feature(feature.parent).rule


def test_the_table_sorts(view, script):
    page = view(script.run)
    by_weight = [each.id for each in sorted(script.run.features(), key=lambda each: each.weight)]
    page.click("#table th:has-text('Weight') button")
    assert ids(page, "#table tbody tr") == by_weight[::-1][:25]
    page.click("#more")
    page.click("#table th:has-text('Weight') button")
    assert ids(page, "#table tbody tr") == by_weight


def test_boards_and_classes_on_a_phone(view, tmp_path):
    run = write_run(tmp_path / "k.db", SQUARES, OUTPUTS[3]).run
    page = view(run, width=360)
    first = run.rank()[0]
    cells = [cell.text if cell else "" for row in run.show(first.id).board for cell in row]
    assert texts(page, "#feature .board >> nth=0 >> span") == cells
    assert numbers(page, ".facts div:nth-child(-n+3) dd") == shown(first.weight.values())
    assert "Seen from the side to move." in page.text_content(".summary")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.pdf().startswith(b"%PDF")


def test_hostile_text_stays_text(view, tmp_path):
    output = Output(HOSTILE_TEXTS[1], "logistic", HOSTILE_TEXTS[1:3])
    words = {text: text for text in HOSTILE_TEXTS}
    name, notices = HOSTILE_TEXTS[1], HOSTILE_TEXTS
    hostile = write_run(
        tmp_path / "k.db", HOSTILE, output, name=name, task_options=words, notices=notices
    ).run
    page = view([hostile, hostile.back()], title=HOSTILE_TEXTS[1])
    page.click("#ranking li >> nth=1")
    page.hover("#weight-chart svg")
    assert page.title() == HOSTILE_TEXTS[1]
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)
    assert texts(page, "#ranking .rule") == [each.rule for each in hostile.rank(top=30)]
    assert page.text_content("#feature h3") == hostile.rank()[1].rule
    assert all(visible(text) in page.text_content(".settings") for text in HOSTILE_TEXTS)


def test_several_runs_are_overlaid(view, script, tmp_path):
    other = write_run(tmp_path / "k.db", SQUARES, seed=1, name="other").run
    page = view([script.run, other, other.goto(0)])
    assert texts(page, "#overlays h3") == ["Error", "Live rules", "Corrections delivered", "Skill"]
    assert page.locator("#overlays figure >> nth=1 >> .line").count() == 3
    for place, run in (2, other.goto(0)), (1, other):
        page.click(f"#runs tbody tr >> nth={place}")
        assert ids(page, "#ranking li") == [each.id for each in run.rank()]
    assert page.locator(".summary:visible").count() == 1


def test_a_long_history_is_thinned_and_says_so(view, tmp_path, monkeypatch):
    for name, value in {"WEIGHTS": 500, "FEATURE_BYTES": 13_000, "DETAILS": 10}.items():
        monkeypatch.setattr(page_data, name, value)
    run = write_run(tmp_path / "k.db", length=100).run
    page = view(run)
    stops = int(page.get_attribute("#slider", "max")) + 1
    note = page.text_content("#thinning")
    assert f"thinned to {stops} of the 100 frames" in note
    assert "left out" in note
    assert "10 rules keep their birth evidence" in note
    for stop in range(stops):
        slide(page, stop)
        then = run.goto(int(page.text_content("#moment").split()[1])).rank(top=30)
        assert ids(page, "#ranking li") == [each.id for each in then]
        assert numbers(page, "#ranking .weight") == shown(each.weight for each in then)
