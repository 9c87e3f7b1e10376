// Ties the parts to one place: a run, a stop on its slider and a chosen feature.

const COLOURED_TRACES = 6;
const FAINT_TRACES = 120;
const REPLAY_MILLISECONDS = 12000;

class Page {
  constructor(runs) {
    this.runs = runs;
    this.tree = new Tree(control("tree"), (feature) => this.select(feature));
    this.table = new FeatureTable((feature) => this.select(feature, true));
    this.listen();
    if (control("overlays")) {
      control("overlay-clock").value = runs.every((run) => new Story(run).naturalClock === "step") ? "step" : "frame";
      this.drawOverlays();
    }
    this.open(0);
  }

  listen() {
    const on = (selector, type, act) => d3.selectAll(selector).on(type, (event) => act(event.currentTarget));
    on("#slider", "input", (slider) => {
      this.pause();
      this.goto(slider.valueAsNumber);
    });
    on("#play", "click", () => (this.timer ? this.pause() : this.play()));
    on("#measure, #clock, #log", "input", () => this.redraw());
    on("#overlay-clock, #overlay-log", "input", () => this.drawOverlays());
    on("#search, #dead", "input", () => this.drawTree());
    on("#fold", "click", (button) => {
      this.tree.toggleFolds();
      button.textContent = this.tree.folded.size ? "Unfold" : "Fold";
    });
    on("#zoom-in", "click", () => this.tree.zoom(this.tree.scale * 1.25));
    on("#zoom-out", "click", () => this.tree.zoom(this.tree.scale / 1.25));
    on("#fit", "click", () => this.tree.zoom(this.tree.scale === 1 ? Math.min(this.tree.fitting, 1) : 1));
    on(".leading tbody tr", "click", (row) => this.select(this.story.byId.get(Number(row.dataset.id)), true));
    on("#runs tbody tr", "click", (row) => {
      this.open(row.sectionRowIndex);
      document.querySelector(".summary:not([hidden])").scrollIntoView();
    });
    let width = document.body.clientWidth;
    new ResizeObserver(() => {
      if (width === document.body.clientWidth) return;
      width = document.body.clientWidth;
      requestAnimationFrame(() => {
        if (control("overlays")) this.drawOverlays();
        this.redraw();
      });
    }).observe(document.body);
  }

  open(index) {
    this.pause();
    const story = this.story = new Story(this.runs[index]);
    for (const section of document.querySelectorAll("[data-run]")) section.hidden = Number(section.dataset.run) !== index;
    d3.selectAll("#runs tbody tr").classed("selected", (_, row) => row === index);
    this.stop = control("slider").max = story.last;
    this.selected = story.ranking(story.last)[0] ?? story.byId.get(0);
    control("clock").value = story.naturalClock;
    control("dead").checked = story.features.length <= 20;
    control("thinning").textContent = thinning(story);
    this.tree.load(story);
    this.redraw();
  }

  drawOverlays() {
    drawOverlays(this.runs, control("overlay-clock").value, control("overlay-log").checked);
  }

  redraw() {
    const { story } = this;
    this.chartOptions = {
      clock: control("clock").value,
      until: story.stops[story.last],
      seek: (frame) => this.goto(d3.bisector((stop) => stop.frame).center(story.stops, frame)),
    };
    const { label, points } = story.curve(control("measure").value);
    const marks = ["died", "born"].map((className) => ({
      className, points: onCurve(points, story.features.map((feature) => feature[className]).filter(Boolean)),
    }));
    const error = { lines: [{ label, points, className: "main" }], marks, log: control("log").checked };
    const others = story.curves.filter((curve) => !/^(squared_)?error$/.test(curve.name) && curve.points.length > 1);
    const host = d3.select("#curves").html("");
    this.cursors = [
      drawChart(control("error-chart"), { ...this.chartOptions, ...error }),
      ...others.map((curve) => [addFigure(host, curve.label), curve]).map(([node, curve]) =>
        drawChart(node, { ...this.chartOptions, lines: [{ ...curve, className: "main" }], height: 160 })),
    ];
    this.drawSelection();
  }

  drawSelection() {
    const { story, selected } = this;
    const ranked = story.ranking(story.last);
    const dead = story.features.filter((feature) => feature.died !== null && feature.first < feature.end);
    const drawn = [...new Set([...ranked, ...d3.sort(dead, (feature) => feature.first - feature.end)].slice(0, FAINT_TRACES)).add(selected)];
    const lines = drawn.map((feature, place) => ({
      label: feature.rule,
      points: story.trace(feature),
      colour: place < Math.min(COLOURED_TRACES, ranked.length) ? COLOURS[place] : null,
      className: feature === selected ? "chosen" : place < Math.min(COLOURED_TRACES, ranked.length) ? "" : "faint",
      pick: () => this.select(feature),
    })).reverse();
    control("traces-note").textContent = (ranked.length + dead.length > FAINT_TRACES ? `${FAINT_TRACES} are drawn; ` : "")
      + "the leading rules are in colour";
    this.moveTraces = drawChart(control("weight-chart"), { ...this.chartOptions, lines });
    this.movePanel = drawFeature(story, selected, this.chartOptions.clock, (feature) => this.select(feature));
    this.goto(this.stop);
  }

  select(feature, scroll = false) {
    this.selected = feature;
    this.drawSelection();
    this.tree.reveal(feature);
    if (scroll) control("feature").scrollIntoView({ block: "nearest" });
  }

  goto(stop) {
    const { story } = this;
    const at = story.stops[stop];
    this.stop = control("slider").value = stop;
    const live = d3.sum(story.features, (feature) => feature.id !== 0 && story.alive(feature, stop));
    control("moment").textContent = [
      `Frame ${whole(at.frame)} of ${whole(story.frame)}`, `step ${whole(at.step)}`, plural(live, "rule"),
      at.error !== null && `error ${figure(at.error)}`, at.note,
    ].filter(Boolean).join(" · ");
    for (const move of [...this.cursors, this.moveTraces]) move(at);
    this.movePanel(stop);
    this.drawTree();
    drawRanking(story, stop, this.selected, (feature) => this.select(feature));
    this.table.show(story, stop);
  }

  drawTree() {
    const search = control("search").value;
    this.tree.show({ stop: this.stop, selected: this.selected, search, deadEnds: control("dead").checked });
    control("found").textContent = search.trim() && `${plural(this.tree.matches.size, "rule")} found`;
  }

  play() {
    const { last } = this.story;
    const start = this.stop === last ? 0 : this.stop;
    const pace = Math.min(REPLAY_MILLISECONDS / last, 600);
    control("play").textContent = "Pause";
    this.timer = d3.timer((elapsed) => {
      const stop = Math.min(start + Math.floor(elapsed / pace), last);
      if (stop !== this.stop) this.goto(stop);
      if (stop === last) this.pause();
    });
  }

  pause() {
    this.timer?.stop();
    this.timer = null;
    control("play").textContent = "Play";
  }
}

const control = (id) => document.getElementById(id);

function thinning(story) {
  const frames = story.frame + 1;
  const detailed = Object.keys(story.details).length;
  const cuts = [
    story.stops.length < frames && `the slider and the weight traces are thinned to ${whole(story.stops.length)} of the ${whole(frames)} frames`,
    story.curve("features").points.length < frames && `the curves are thinned to ${whole(story.curve("features").points.length)} frames`,
    story.features.length < story.born && `${plural(story.born - story.features.length, "short-lived rule")} are left out`,
    detailed < story.features.length && `${whole(detailed)} rules keep their birth evidence`,
  ].filter(Boolean);
  return cuts.length ? `To keep this file small, ${cuts.join("; ")}.` : "";
}

document.body.classList.add("ready");
new Page(JSON.parse(control("data").textContent));
