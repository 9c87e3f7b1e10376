// Line charts over points of [frame, step, value].

const COLOURS = ["#2f6fb0", "#d9662b", "#2a9d78", "#a052a8", "#c79a12", "#d1477a", "#3aa3c4", "#7c6a52"];
const CLOCKS = { frame: 0, step: 1 };

// `lines` have points, a label, and perhaps a colour, a class name and a pick handler.
// `marks` have points and a class name. With `until`, a stop, the chart spans the whole run.
// Returns a function that moves the chart's cursor.
function drawChart(node, { lines, marks = [], clock, log = false, height = 260, until, seek }) {
  const host = d3.select(node).html("");
  const along = CLOCKS[clock];
  const usable = (point) => !log || point[2] > 0;
  lines = lines.map((line) => ({ ...line, points: line.points.filter(usable) })).filter((line) => line.points.length);
  if (!lines.length) {
    host.append("p").attr("class", "note").text("Nothing was recorded here.");
    return () => {};
  }
  const width = node.clientWidth || 500;
  const box = { left: 50, right: width - 12, top: 10, bottom: height - 36 };
  const range = (index) => d3.extent(lines.flatMap((line) => d3.extent(line.points, (point) => point[index])));
  const [first, last] = until ? [0, until[clock]] : range(along);
  const [low, high] = range(2);
  const x = d3.scaleLinear([first, Math.max(last, first + 1)], [box.left, box.right]);
  const y = log
    ? d3.scaleLog([low, high], [box.bottom, box.top])
    : d3.scaleLinear([Math.min(low, 0), Math.max(high, 0)], [box.bottom, box.top]).nice(5);

  const svg = host.append("svg").attr("viewBox", [0, 0, width, height]).attr("role", "img");
  drawAxes(svg, x, y, box, clock, log);
  const path = d3.line((point) => x(point[along]), (point) => y(point[2])).digits(1);
  svg.append("g").selectAll("path").data(lines).join("path")
    .attr("class", (line) => `line ${line.className ?? ""}`)
    .style("stroke", (line) => line.colour)
    .attr("d", (line) => path(line.points));
  for (const mark of marks) {
    const spots = mark.points.filter(usable).map((point) => [Math.round(x(point[along])), Math.round(y(point[2]))]);
    const r = spots.length > 200 ? 1.5 : 2.5;
    const shape = mark.className === "born"
      ? ([cx, cy]) => `M${cx - r},${cy}a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`
      : ([cx, cy]) => `M${cx - r - 1},${cy - r - 1}h${2 * r + 2}v${2 * r + 2}h${-2 * r - 2}z`;
    svg.append("path").attr("class", `mark ${mark.className}`).attr("d", [...new Set(spots.map(shape))].join(""));
  }
  const cursor = svg.append("line").attr("class", "cursor").attr("y1", box.top).attr("y2", box.bottom).attr("visibility", "hidden");
  followPointer(host, svg, lines, x, y, along, seek);
  return (stop) => {
    const at = x(stop[clock]);
    cursor.attr("x1", at).attr("x2", at).attr("visibility", at >= box.left && at < box.right ? null : "hidden");
  };
}

function drawAxes(svg, x, y, box, clock, log) {
  const brief = (value) => {
    const size = Math.abs(value);
    return d3.format(size >= 1e4 && size < 1e15 ? "~s" : size && (size < 1e-3 || size >= 1e15) ? ".2~e" : ",~g")(value);
  };
  const labelled = log ? y.tickFormat(5, brief) : brief;
  svg.append("g").attr("class", "axis grid").attr("transform", `translate(${box.left})`)
    .call(d3.axisLeft(y).tickValues(y.ticks(5).filter(labelled)).tickFormat(brief).tickSize(box.left - box.right).tickPadding(6));
  svg.append("g").attr("class", "axis").attr("transform", `translate(0,${box.bottom})`)
    .call(d3.axisBottom(x).tickValues(x.ticks((box.right - box.left) / 80).filter(Number.isInteger)).tickFormat(brief).tickSizeOuter(0));
  svg.append("text").attr("class", "axis-name").attr("x", box.right).attr("y", box.bottom + 32).text(`${clock}s`);
}

function followPointer(host, svg, lines, x, y, along, seek) {
  const dot = svg.append("circle").attr("class", "hover").attr("r", 4).attr("visibility", "hidden");
  const tip = host.append("div").attr("class", "tip").property("hidden", true);
  const closest = d3.bisector((point) => point[along]).center;
  const nearest = (event) => {
    const [px, py] = d3.pointer(event, svg.node());
    const found = lines.map((line) => ({ line, point: line.points[closest(line.points, x.invert(px))] }));
    return d3.least(found, ({ point }) => Math.hypot(x(point[along]) - px, y(point[2]) - py));
  };
  svg.on("pointermove", (event) => {
    const { line, point } = nearest(event);
    dot.attr("cx", x(point[along])).attr("cy", y(point[2])).attr("visibility", null);
    tip.property("hidden", false).text(`${line.label}: ${figure(point[2])} at frame ${whole(point[0])}, step ${whole(point[1])}`);
  }).on("pointerleave", () => {
    dot.attr("visibility", "hidden");
    tip.property("hidden", true);
  }).on("click", (event) => {
    const { line, point } = nearest(event);
    line.pick?.();
    seek?.(point[0]);
  });
}

// Where on a curve the given frames fall.
function onCurve(points, frames) {
  const closest = d3.bisector((point) => point[0]).center;
  return points.length ? frames.map((frame) => points[closest(points, frame)]) : [];
}

function addFigure(parent, title) {
  const figure = parent.append("figure");
  figure.append("figcaption").append("h3").text(title);
  return figure.append("div").attr("class", "chart").node();
}

// Every run's curves, a chart for each measure.
function drawOverlays(runs, clock, log) {
  const group = (run) => run.group ?? run.name;
  const colour = d3.scaleOrdinal(runs.map(group), COLOURS);
  d3.selectAll("#runs .key").data(runs).style("background", (run) => colour(group(run)));
  const keys = d3.select("#overlay-legend").html("").selectAll("li").data(colour.domain().slice(0, 24)).join("li");
  keys.append("i").attr("class", "key").style("background", colour);
  keys.append("span").text((name) => name);
  const measures = d3.group(runs.flatMap((run) => run.curves.map((curve) => ({ run, ...curve }))), (curve) => curve.name);
  measures.delete("squared_error");
  const host = d3.select("#overlays").html("");
  const charts = [...measures.values()].map((curves) => [addFigure(host, curves[0].label), curves]);
  for (const [node, curves] of charts) {
    const className = runs.length > COLOURS.length ? "thin" : "";
    const lines = curves.map(({ run, points }) => ({ points, className, label: run.name, colour: colour(group(run)) }));
    drawChart(node, { lines, clock, log, height: 230 });
  }
}
