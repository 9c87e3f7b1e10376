// The ranking beside the tree, and the sortable table of all the features.

const RANKED = 30;
const PAGE = 25;

function drawRanking(story, stop, selected, pick) {
  const ranked = story.ranking(stop).slice(0, RANKED);
  const items = d3.select("#ranking").html("").selectAll("li").data(ranked).join("li")
    .attr("data-id", (feature) => feature.id)
    .attr("class", (feature) => direction(story.weight(feature, stop)))
    .classed("selected", (feature) => feature === selected)
    .style("--size", (feature) => story.importance(feature, stop) / (story.importance(ranked[0], stop) || 1))
    .on("click", (_, feature) => pick(feature));
  items.append("button").attr("class", "rule").text((feature) => feature.rule);
  items.append("span").attr("class", "weight").text((feature) => story.weightText(feature, stop));
}

class FeatureTable {
  constructor(pick) {
    this.pick = pick;
    this.sorting = { title: "Importance", descending: true };
    this.length = PAGE;
    d3.selectAll("#filter, #deleted").on("input", () => this.draw());
    d3.select("#more").on("click", () => {
      this.length *= 4;
      this.draw();
    });
  }

  show(story, stop) {
    Object.assign(this, { story, stop });
    this.draw();
  }

  get columns() {
    const { story, stop } = this;
    return [
      { title: "#", value: (f) => f.id, text: String },
      { title: "Rule", value: (f) => f.rule, wordy: true },
      { title: "Weight", value: (f) => story.weight(f, stop), text: (_, f) => story.weightText(f, stop) },
      { title: "Holds for", value: (f) => f.coverage, text: percent },
      { title: "Importance", value: (f) => story.importance(f, stop), text: figure, minor: true },
      { title: "Born", value: (f) => f.born, text: whole, minor: true },
      { title: "Parent", value: (f) => f.parent, text: (id) => id ?? "", minor: true },
    ];
  }

  draw() {
    const { story, stop, sorting, columns } = this;
    const deleted = d3.select("#deleted").property("checked");
    const { value } = columns.find((column) => column.title === sorting.title);
    const order = sorting.descending ? d3.descending : d3.ascending;
    const found = story.features
      .filter((feature) => (deleted ? feature.first <= stop : story.alive(feature, stop)))
      .filter(matcher(d3.select("#filter").property("value")))
      .map((feature) => [feature, value(feature)])
      .sort((a, b) => (a[1] === null) - (b[1] === null) || order(a[1], b[1]))
      .map(([feature]) => feature);
    const kind = (column) => (column.wordy ? null : column.minor ? "number minor" : "number");

    d3.select("#table thead").html("").append("tr").selectAll("th").data(columns).join("th")
      .attr("class", kind)
      .attr("aria-sort", ({ title }) => (title !== sorting.title ? null : sorting.descending ? "descending" : "ascending"))
      .append("button").text(({ title }) => title)
      .on("click", (_, { title, wordy }) => {
        this.sorting = { title, descending: title === sorting.title ? !sorting.descending : !wordy };
        this.draw();
      });
    const rows = d3.select("#table tbody").html("").selectAll("tr").data(found.slice(0, this.length)).join("tr")
      .attr("data-id", (feature) => feature.id)
      .classed("gone", (feature) => !story.alive(feature, stop))
      .on("click", (_, feature) => this.pick(feature));
    for (const column of columns) {
      const cells = rows.append("td").attr("class", kind(column));
      if (column.wordy) cells.append("button").attr("class", "rule").text(column.value);
      else cells.text((feature) => column.text(column.value(feature), feature));
    }
    d3.select("#table-note").text(
      `${whole(rows.size())} of ${plural(found.length, "rule")} at frame ${whole(story.stops[stop].frame)}, counting the one that always holds.`);
    d3.select("#more").property("hidden", found.length <= this.length);
  }
}
