// The report of single cells: ties the heatmap, the profile, the charts and the table to the chosen cell.

const dotBytes = new Uint8Array(await (await unpack("dots")).arrayBuffer());

function profileOfRow(row) {
  const bytes = callsOfRow(row);
  const edge = (column) => (column / data.columns) * GENOME[1];
  const calls = [];
  for (let first = 0, column = 1; column <= data.columns; column++) {
    if (bytes[column] === bytes[first]) continue;
    if (bytes[first] !== data.missing) calls.push([edge(first), edge(column), bytes[first], shadeOf(bytes[first])]);
    first = column;
  }
  const dots = dotBytes.subarray(row * data.dot_x.length, (row + 1) * data.dot_x.length);
  return { calls, x: data.dot_x, y: Array.from(dots, (byte) => (byte / data.dot_scale) ** 2) };
}

let chosenRow = 0;
let chosenProfile = profileOfRow(chosenRow);

function choose(cell) {
  chosenRow = data.order.indexOf(cell);
  chosenProfile = profileOfRow(chosenRow);
  const facts = ["clone", "ploidy", "reads", "dimapd", "noisy_reason"].map((name) => data.cells[name]);
  byId("cell-name").textContent = data.cells.cell.values[cell];
  byId("cell-facts").textContent = facts
    .filter((column) => column.values[cell] !== null)
    .map((column) => `${column.title}: ${formatted(column, cell)}`)
    .join(" · ");
  redrawHeatmap();
  redrawProfile();
  markRow(cell);
}

function chooseAndReveal(cell) {
  choose(cell);
  byId("profile").scrollIntoView({ block: "nearest" });
}

const redrawHeatmap = showHeatmap(byId("heatmap"), () => chosenRow, choose);
const redrawProfile = showProfile(byId("profile"), () => chosenProfile, () => ({ height: 200, margin: HEATMAP_MARGIN }));
const markRow = showTable(byId("cells"), data.cells, chooseAndReveal);
showCharts({ name: (cell) => data.cells.cell.values[cell], pick: chooseAndReveal });
choose(data.order[0]);

// The clones share one scale, so that they can be compared by eye.
let cloneCeiling;
followView(() => {
  cloneCeiling = Math.max(...data.clones.map((clone) => ceilingOf(dotsIn(clone, view, data.most_dots))));
});
data.clones.forEach((clone, index) => {
  const heading = add(byId("clones"), "h3");
  add(heading, "i").style.background = data.clone_colours[data.cells.clone.values.indexOf(index + 1)];
  heading.append(clone.title);
  const canvas = add(byId("clones"), "canvas", { role: "img", ariaLabel: clone.title });
  showProfile(canvas, () => clone, () => ({ height: 155, ceiling: cloneCeiling }));
});
