"""Lineage exports and the Markdown report, read back by other programs."""

import csv
import io
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import networkx
import pytest
from markdown_it import MarkdownIt
from scripted_runs import HOSTILE, HOSTILE_TEXTS, OUTPUTS, write_run

import elfkb
from elfkb import Output, Vocabulary
from elfkb.export.text import inert, visible
from elfkb.history.results import Table

NAME = '<b>"a" & `b` | \\n'


@pytest.fixture(scope="module", params=["plain", "hostile"])
def run(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("kb") / "k.db"
    if request.param == "plain":
        return write_run(path).run.goto(20)
    output = Output(HOSTILE_TEXTS[1], "softmax", HOSTILE_TEXTS)
    options = dict(zip(HOSTILE_TEXTS, HOSTILE_TEXTS, strict=True))
    return write_run(path, HOSTILE, output, name=NAME, task_options=options).run


def edges(run):
    return {(each.parent, each.id) for each in run.features(deleted=True) if each.id}


def squeezed(text):
    return "".join(text.split())


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names.add(tag)

    def handle_data(self, data):
        self.text += data


def test_json_holds_enough_to_rebuild_the_model(run):
    document = json.loads(run.export("json"))
    assert (document["format"], document["version"]) == ("elfkb-lineage", 1)
    assert (document["run"]["name"], document["run"]["frame"]) == (run.name, run.frame)
    assert Vocabulary.from_json(document["vocabulary"]) == run.vocabulary
    assert Output(**document["output"]) == run.output
    live = [each for each in document["features"] if each["died"] is None]
    assert tuple(tuple(each["zeros"]) for each in live) == run.model.patterns
    assert [each["weight"] for each in live] == [each.weight for each in run.features()]
    assert {each["reason"] for each in document["features"]} == {None, "it stopped paying"}


def test_csv(run):
    rows = list(csv.DictReader(io.StringIO(run.export("csv"))))
    features = run.features(deleted=True)
    assert [row["rule"].removeprefix("'") for row in rows] == [each.rule for each in features]
    assert {(int(row["parent"]), int(row["id"])) for row in rows[1:]} == edges(run)
    weights = [float(value) for name, value in rows[0].items() if name.startswith("weight")]
    assert weights == run.model.weights[0].tolist()


def test_only_what_a_spreadsheet_would_compute_is_marked_as_text():
    formulas = ["=1+1", "\t=A1", "@SUM(A1)", "-2 < x <= 3", "+1+cmd|' /C calc'!A0", "-1-1"]
    assert [inert(each) for each in formulas] == [f"'{each}" for each in formulas]
    harmless = ["-1", "+1", "-", "-2.5e-3", "a=b", -3.0, None]
    assert list(map(inert, harmless)) == harmless


def test_networkx_reads_graphml(run):
    graph = networkx.parse_graphml(run.export("graphml"), node_type=int)
    assert set(graph.edges) == edges(run)
    assert networkx.is_arborescence(graph)
    for feature in run.features(deleted=True):
        node = graph.nodes[feature.id]
        found = node["rule"], node.get("died"), node.get("importance")
        assert found == (feature.rule, feature.died, feature.importance)


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed.")
def test_graphviz_draws_each_rule_as_it_is_written(run):
    drawn = subprocess.check_output(["dot", "-Tsvg"], input=run.export("dot").encode())
    texts = {
        group.findtext("{*}title"): "".join(each.text for each in group.findall("{*}text"))
        for group in ElementTree.fromstring(drawn).findall(".//{*}g")
    }
    assert {name for name in texts if name and "->" in name} == {f"{a}->{b}" for a, b in edges(run)}
    assert texts["lineage"] == run.view.label
    for feature in run.features(deleted=True):
        assert squeezed(feature.rule) in squeezed(texts[str(feature.id)])


def test_mermaid_labels_hold_no_syntax(run):
    text = run.export("mermaid")
    assert {(int(a), int(b)) for a, b in re.findall(r"f(\d+) --> f(\d+)", text)} == edges(run)
    labels = dict(re.findall(r'^  f(\d+)\["((?:[\w ,.=!+-]|#\d+;|<br>)*)"\]', text, re.MULTILINE))
    for feature in run.features(deleted=True):
        label = labels[str(feature.id)].replace("<br>", "")
        decoded = re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label)
        assert squeezed(feature.rule) in squeezed(decoded)


def test_a_family_or_the_most_important_alone(run):
    def ids(**options):
        return [each["id"] for each in json.loads(run.export("json", **options))["features"]]

    whole = networkx.DiGraph(edges(run))
    assert ids(family=3) == sorted(
        {3} | networkx.ancestors(whole, 3) | networkx.descendants(whole, 3)
    )
    assert len(ids(limit=8)) == 8
    assert run.rank()[0].id in ids(limit=8)


def test_markdown_renders_users_text_as_text(run, tmp_path):
    table = Table(("<i>claim</i>",), [("*a* | [b](c)",)])
    elfkb.write_report([run, run.back(3)], tmp_path / "r.md", title="<u>Both</u>", table=table)
    source = (tmp_path / "r.md").read_text(encoding="utf-8")
    page = Tags(MarkdownIt().enable("table").render(source))
    structure = {"h1", "h2", "h3", "p", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert page.names == structure
    wanted = [run.name, visible(run.output.name), "<u>Both</u>", "*a* | [b](c)"]
    for text in *wanted, *(each.rule for each in run.rank(top=10)):
        assert text in page.text


def test_a_notebook_shows_the_leading_rules(run):
    page = Tags(run._repr_html_())
    assert not page.names & {"script", "img", "b"}
    for text in run.name, visible(run.output.name), *(each.rule for each in run.rank(top=10)):
        assert text in page.text


def test_markdown_says_how_to_read_a_score_of_two_classes(tmp_path):
    run = write_run(tmp_path / "k.db", output=OUTPUTS[2]).run
    run.report(tmp_path / "r.md")
    text = (tmp_path / "r.md").read_text(encoding="utf-8")
    assert f"{run.model.size} rules that predict `bought`" in text
    assert "log-odds of `yes`" in text
    assert "| `r2` | 0.75 |" in text
