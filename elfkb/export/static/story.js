// One run's stored history, and the helpers that every part of the page uses.
// Users' text only ever reaches the page through .text(), never as markup.

const whole = d3.format(",");

function figure(value) {
  if (value === null || value === undefined) return "";
  const size = Math.abs(value);
  return d3.format(size >= 1e3 && size < 1e12 ? ",.0f" : size && size < 1e-4 ? ".3~e" : ".4~g")(value).replace("−", "-");
}

const signed = (value) => (value > 0 ? "+" : "") + figure(value);
const percent = (value) => d3.format((value < 0.01 || value > 0.99) && value % 1 ? ".2%" : ".0%")(value);
const direction = (value) => (value > 0 ? "up" : value < 0 ? "down" : "level");
const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// Text matches anywhere in a rule, and "#12" the feature of that id.
function matcher(text) {
  const wanted = text.trim().toLowerCase();
  if (/^#\d+$/.test(wanted)) return (feature) => `#${feature.id}` === wanted;
  return (feature) => feature.rule.toLowerCase().includes(wanted);
}

// A bar that swings left or right of its centre.
function swing(selection, value, largest) {
  selection.append("span").attr("class", "swing").append("i")
    .attr("class", (d) => direction(value(d)))
    .style("--size", (d) => Math.abs(value(d)) / (largest || 1));
}

// A "stop" is a position on the slider: one of the frames whose weights the page holds.
class Story {
  constructor(data) {
    Object.assign(this, data);
    this.stops = data.stops.map(([frame, step, error, note]) => ({ frame, step, error, note }));
    this.last = this.stops.length - 1;
    this.width = data.classes.length || 1;
    const bytes = Uint8Array.from(atob(data.weights), (character) => character.charCodeAt(0));
    this.weights = new Float64Array(bytes.buffer);
    this.byId = new Map();
    const frames = this.stops.map((stop) => stop.frame);
    let offset = 0;
    this.features = data.features.map(([id, parent, rule, added, kind, born, died, coverage, conditions]) => {
      const first = d3.bisectLeft(frames, born);
      const end = died === null ? frames.length : d3.bisectLeft(frames, died);
      const feature = { id, parent, rule, added, kind, born, died, coverage, conditions, first, end, offset, children: [] };
      offset += (end - first) * this.width;
      this.byId.set(id, feature);
      return feature;
    });
    for (const feature of this.features) this.byId.get(feature.parent)?.children.push(feature);
    // The branch that ends with the most important feature comes first.
    for (const feature of this.features) feature.peak = this.importance(feature, this.last) ?? -1;
    for (const feature of [...this.features].reverse()) {
      feature.children.sort((a, b) => b.peak - a.peak);
      feature.peak = Math.max(feature.peak, feature.children[0]?.peak ?? -1);
    }
    this.roots = this.features.filter((feature) => feature.parent === null);
  }

  alive(feature, stop) {
    return feature.first <= stop && stop < feature.end;
  }

  allWeights(feature, stop) {
    const start = feature.offset + (stop - feature.first) * this.width;
    return this.weights.subarray(start, start + this.width);
  }

  // With several classes, the one whose weight is largest in size.
  output(feature, stop) {
    return this.width === 1 ? 0 : d3.maxIndex(this.allWeights(feature, stop), Math.abs);
  }

  weight(feature, stop, output) {
    if (!this.alive(feature, stop)) return null;
    return this.weights[feature.offset + (stop - feature.first) * this.width + (output ?? this.output(feature, stop))];
  }

  weightText(feature, stop) {
    if (!this.alive(feature, stop)) return feature.first > stop ? "not yet born" : "deleted";
    const label = this.width === 1 ? "" : ` for ${this.classes[this.output(feature, stop)]}`;
    return signed(this.weight(feature, stop)) + label;
  }

  importance(feature, stop) {
    if (!this.alive(feature, stop)) return null;
    return Math.abs(this.weight(feature, stop)) * Math.sqrt(Math.max(feature.coverage * (1 - feature.coverage), 0));
  }

  ranking(stop) {
    return this.features
      .filter((feature) => feature.id !== 0 && this.alive(feature, stop))
      .map((feature) => [feature, this.importance(feature, stop)])
      .sort((a, b) => b[1] - a[1])
      .map(([feature]) => feature);
  }

  // From the root down to the feature itself.
  ancestry(feature) {
    const line = [];
    for (let link = feature; link; link = this.byId.get(link.parent)) line.push(link);
    return line.reverse();
  }

  // Points of [frame, step, weight] over the feature's life.
  trace(feature, output = this.output(feature, feature.end - 1)) {
    return d3.range(feature.first, feature.end).map((stop) =>
      [this.stops[stop].frame, this.stops[stop].step, this.weight(feature, stop, output)]);
  }

  curve(name) {
    return this.curves.find((curve) => curve.name === name);
  }

  // A method that rereads a table takes all its steps at once, so only frames show its progress.
  get naturalClock() {
    return new Set(this.stops.map((stop) => stop.step)).size > this.stops.length / 2 + 1 ? "step" : "frame";
  }
}
