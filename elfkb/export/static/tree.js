// The lineage as an outline. Only the lines in sight are drawn, so its size doesn't matter.

const ROW = 24;
const INDENT = 18;
const SMALLEST_LABELLED = 0.45;

class Tree {
  constructor(node, pick) {
    this.node = node;
    this.pick = pick;
    this.svg = d3.select(node).append("svg");
    this.canvas = this.svg.append("g");
    this.links = this.canvas.append("path").attr("class", "links");
    this.specks = this.canvas.append("g");
    this.nodes = this.canvas.append("g");
    this.svg.on("click", (event) => {
      if (this.scale >= SMALLEST_LABELLED) return;
      const y = d3.pointer(event, this.canvas.node())[1];
      this.zoom(1);
      node.scrollTop = y - node.clientHeight / 2;
    });
    node.addEventListener("scroll", () => this.paint());
    node.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.zoom(this.scale * Math.exp(-event.deltaY / 200));
    }, { passive: false });
  }

  load(story) {
    this.story = story;
    this.folded = new Set();
    this.scale = 1;
  }

  // Lay out the features born by the stop. A search shows its matches, with their ancestors.
  show(view) {
    this.view = view;
    const { story } = this;
    const { stop, search, deadEnds, selected } = view;
    const born = story.features.filter((feature) => feature.first <= stop);
    this.matches = new Set(search.trim() ? born.filter(matcher(search)) : []);
    const wanted = search.trim() ? [...this.matches]
      : born.filter((feature) => deadEnds || feature === selected || story.alive(feature, stop));
    const shown = new Set();
    for (let link of wanted) {
      for (; link && !shown.has(link); link = story.byId.get(link.parent)) shown.add(link);
    }
    this.rows = [];
    const stack = story.roots.filter((root) => shown.has(root)).reverse().map((feature) => ({ feature, depth: 0 }));
    while (stack.length) {
      const row = stack.pop();
      const children = row.feature.children.filter((child) => shown.has(child));
      row.index = this.rows.push(row) - 1;
      row.children = children.length;
      row.folded = this.folded.has(row.feature) && !search.trim();
      if (row.folded) continue;
      for (const feature of children.reverse()) stack.push({ feature, depth: row.depth + 1, above: row });
    }
    this.largest = d3.max(born, (feature) => story.importance(feature, stop)) || 1;
    this.links.attr("d", this.rows.filter((row) => row.above).map((row) =>
      `M${left(row.above)},${middle(row.above)}V${middle(row)}H${left(row)}`).join(""));
    this.extent = [d3.max(this.rows, (row) => left(row) + 150 + 7 * label(row).length) ?? 0, (this.rows.length + 0.5) * ROW];
    this.resize();
  }

  resize() {
    // Too small for labels, the tree is a map: only its height shrinks, and it fills the width.
    const across = this.scale < SMALLEST_LABELLED ? this.node.clientWidth / this.extent[0] : this.scale;
    this.svg.attr("width", Math.max(this.extent[0] * across, this.node.clientWidth)).attr("height", this.extent[1] * this.scale);
    this.canvas.attr("transform", `scale(${across},${this.scale})`);
    this.paint();
  }

  paint() {
    const { story, scale, view: { stop, selected } } = this;
    const tone = (row) => (story.alive(row.feature, stop) ? direction(story.weight(row.feature, stop)) : "gone");
    const labelled = scale >= SMALLEST_LABELLED;
    this.specks.selectAll("path").data(labelled ? [] : d3.sort(d3.groups(this.rows, tone), ([name]) => name !== "gone")).join("path")
      .attr("class", ([name]) => `specks ${name}`)
      .attr("d", ([, rows]) => rows.map((row) =>
        `M${left(row)},${middle(row)}h${8 + 150 * story.importance(row.feature, stop) / this.largest}`).join(""));
    const top = Math.max(Math.floor(this.node.scrollTop / scale / ROW) - 10, 0);
    const inSight = labelled ? this.rows.slice(top, top + Math.ceil(this.node.clientHeight / scale / ROW) + 20) : [];
    const nodes = this.nodes.selectAll("g.node").data(inSight, (row) => row.feature.id).join((enter) => this.add(enter))
      .attr("class", (row) => `node ${tone(row)}`)
      .classed("selected", (row) => row.feature === selected)
      .classed("match", (row) => this.matches.has(row.feature))
      .attr("transform", (row) => `translate(${left(row)},${middle(row)})`);
    nodes.select(".band").attr("x", (row) => -left(row)).attr("width", this.svg.attr("width") / scale);
    nodes.select("circle").attr("r", (row) => 3.5 + 4.5 * Math.sqrt(story.importance(row.feature, stop) / this.largest));
    nodes.select(".fold").text((row) => (row.children ? (row.folded ? "▸" : "▾") : ""));
    nodes.select(".weight").text((row) => story.weightText(row.feature, stop));
    nodes.select(".more").text((row) => (row.folded && row.children ? `${whole(row.children)} folded` : ""));
  }

  add(enter) {
    const node = enter.append("g").attr("data-id", (row) => row.feature.id).on("click", (_, row) => this.pick(row.feature));
    node.append("title").text((row) => `#${row.feature.id} ${row.feature.rule}`);
    node.append("rect").attr("class", "band").attr("y", -ROW / 2).attr("height", ROW);
    node.append("circle");
    const text = node.append("text").attr("x", 26).attr("dy", "0.35em");
    text.append("tspan").attr("class", "added").text(label);
    text.append("tspan").attr("class", "weight").attr("dx", 10);
    text.append("tspan").attr("class", "more").attr("dx", 10);
    node.append("text").attr("class", "fold").attr("x", 11).attr("dy", "0.35em").on("click", (event, row) => {
      event.stopPropagation();
      if (!this.folded.delete(row.feature)) this.folded.add(row.feature);
      this.show(this.view);
    });
    return node;
  }

  zoom(scale) {
    const centre = (this.node.scrollTop + this.node.clientHeight / 2) / this.scale;
    this.scale = Math.min(Math.max(scale, Math.min(this.fitting, 1)), 2.5);
    this.resize();
    this.node.scrollTop = centre * this.scale - this.node.clientHeight / 2;
  }

  get fitting() {
    return Math.min(this.node.clientWidth / this.extent[0], this.node.clientHeight / this.extent[1]);
  }

  // Fold everything below the first generation, or unfold it all again.
  toggleFolds() {
    this.folded = new Set(this.folded.size ? [] : this.story.features.filter((feature) => feature.parent !== null));
    this.show(this.view);
  }

  reveal(feature) {
    for (const elder of this.story.ancestry(feature).slice(0, -1)) this.folded.delete(elder);
    this.show(this.view);
    const row = this.rows.find((each) => each.feature === feature);
    const offset = row && middle(row) * this.scale - this.node.scrollTop;
    if (offset < 0 || offset > this.node.clientHeight) {
      this.node.scrollTo(left(row) * this.scale - this.node.clientWidth / 2, this.node.scrollTop + offset - this.node.clientHeight / 2);
    }
  }
}

const left = (row) => 16 + row.depth * INDENT;
const middle = (row) => (row.index + 0.75) * ROW;
const label = ({ feature: { added } }) => (added.length > 70 ? `${added.slice(0, 69)}…` : added);
