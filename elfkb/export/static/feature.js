// The chosen feature: its ancestry, the evidence for its birth, its trace and its board.

const ANCESTORS_SHOWN = 12;

// Returns a function that brings the panel to a stop.
function drawFeature(story, feature, clock, pick) {
  const panel = d3.select("#feature").html("").attr("data-id", feature.id);
  const detail = story.details[feature.id];
  panel.append("p").attr("class", "eyebrow").text(`Feature #${feature.id}`);
  panel.append("h3").attr("class", "rule").text(feature.rule);
  const facts = panel.append("dl").attr("class", "facts");
  const parts = panel.append("div").attr("class", "parts");
  const part = (title) => parts.append("div").call((div) => div.append("h4").text(title));

  const why = part("Its story");
  why.append("p").attr("class", "story").text(detail?.story.join(" ")
    ?? `To stay small, this report leaves out its evidence. The command “elfkb why ${feature.id}” tells it.`);
  if (detail?.runnersUp.length) drawRivals(why, feature, detail, story.meritName);
  if (story.board && detail) drawBoard(part("On the board"), story.board, detail.board, false);
  drawAncestry(part("Its ancestry"), story.ancestry(feature), pick);
  if (detail?.xray?.length) drawXray(part("X-ray of its parent, at its birth"), story, detail);
  const chart = part("Its weight over time").append("div").attr("class", "chart").node();

  const names = story.width === 1 ? ["weight"] : story.classes;
  const lines = names.map((label, output) => ({ label, points: story.trace(feature, output), colour: COLOURS[output % COLOURS.length] }));
  const moveCursor = drawChart(chart, { lines, clock, height: 210 });
  return (stop) => {
    moveCursor(story.stops[stop]);
    const alive = story.alive(feature, stop);
    const weights = names.map((name, output) => [
      story.width === 1 ? "Weight" : `Weight for ${name}`,
      alive ? signed(story.weight(feature, stop, output)) : story.weightText(feature, stop),
      story.width > 1 && lines[output].colour,
    ]);
    const items = facts.html("").selectAll("div").data([
      ...weights,
      ["Holds for", percent(feature.coverage)],
      ["Born at frame", whole(feature.born)],
      ...(feature.died === null ? [] : [["Deleted at frame", whole(feature.died)]]),
    ]).join("div");
    items.append("dt").text(([name]) => name).style("color", ([, , colour]) => colour || null);
    items.append("dd").text(([, value]) => value);
  };
}

function drawRivals(host, feature, detail, meritName) {
  const table = host.append("table").attr("class", "rivals");
  table.append("tr").selectAll("th").data(["What was considered", meritName]).join("th")
    .classed("number", (_, column) => column).text((title) => title);
  const rows = table.selectAll("tr.rival").data([[feature.rule, detail.merit], ...detail.runnersUp]).join("tr")
    .classed("chosen", (_, place) => !place);
  rows.append("td").text(([rule]) => rule);
  rows.append("td").attr("class", "number").text(([, merit]) => figure(merit));
}

function drawAncestry(host, line, pick) {
  const skipped = Math.max(line.length - ANCESTORS_SHOWN, 0);
  if (skipped) host.append("p").attr("class", "note").text(`After ${plural(skipped, "earlier generation")}:`);
  const items = host.append("ol").attr("class", "ancestry").selectAll("li").data(line.slice(skipped)).join("li")
    .classed("gone", (feature) => feature.died !== null).attr("data-id", (feature) => feature.id);
  items.append("button").attr("class", "rule").text((feature) => feature.added)
    .attr("title", (feature) => feature.rule).on("click", (_, feature) => pick(feature));
  items.append("span").attr("class", "note")
    .text((feature) => ` #${feature.id}, ${feature.kind}${feature.died === null ? "" : ", later deleted"}`);
}

function drawXray(host, story, detail) {
  const rows = host.append("table").attr("class", "xray").selectAll("tr").data(detail.xray).join("tr")
    .classed("chosen", (bit) => bit[3]);
  rows.append("td").text(([variable, value]) => `${variable} ${/^[<>]/.test(value) ? "" : "is "}${value}`);
  rows.append("td").attr("class", "gauge").call(swing, (bit) => bit[2], d3.max(detail.xray, (bit) => Math.abs(bit[2])));
  rows.append("td").attr("class", "number").text((bit) => signed(bit[2]));
  host.append("p").attr("class", "note").text(
    "The error that had built up in the parent’s cases of each kind"
    + (story.width === 1 ? ": blue ones wanted a higher score, orange a lower." : ".")
    + (detail.xray.some((bit) => bit[3]) ? " The new rule leaves out the highlighted kind." : ""));
  if (story.board) drawBoard(host, story.board, detail.xrayBoard, true);
}

function drawBoard(host, board, marks, heated) {
  const byPosition = new Map(marks.map(([position, text, heat]) => [position, { text, heat }]));
  const squares = board.flat().map((cell, position) => cell && { name: cell[0], text: cell[1], ...byPosition.get(position) });
  host.append("div").attr("class", "board").style("--columns", board[0].length)
    .selectAll("span").data(squares).join("span")
    .attr("class", (square) => (!square ? "unused" : !square.heat ? null
      : heated ? `heat ${direction(square.heat)}` : square.text.startsWith("¬") ? "marked barred" : "marked"))
    .style("--size", (square) => (square?.heat ? Math.abs(square.heat) : null))
    .style("--length", (square) => square?.text.length || null)
    .attr("title", (square) => square?.name)
    .text((square) => square?.text);
}
