// The report of a cohort: how often each place is gained and lost, over a heatmap of the samples.

const FREQUENCY_HEIGHT = 200;

/** For each of the calls' edges, how many shown samples have a gain, a loss and any call from there to the next. */
function countChanges() {
  const counts = { gain: [], loss: [], called: [] };
  for (const name in counts) counts[name] = new Int32Array(rowCalls.edges.length);
  const raise = (steps, left, right) => {
    steps[left]++;
    steps[right]--;
  };
  for (const row of rows.shown) {
    rowCalls.each(row, (left, right, state) => {
      const { call, direction } = rowCalls.states[state];
      if (call) raise(counts.called, left, right);
      if (direction) raise(counts[direction], left, right);
    });
  }
  for (const steps of Object.values(counts)) steps.forEach((_, edge) => (steps[edge] += steps[edge - 1] ?? 0));
  return counts;
}

function showFrequencies(canvas) {
  let area, counts;
  const edgeAt = (position) => bisect(rowCalls.edges.length, (index) => rowCalls.edges[index] > position) - 1;
  followView(() => {
    counts = countChanges();
    const pen = penFor(canvas, FREQUENCY_HEIGHT);
    area = { left: HEATMAP_MARGIN, right: pen.width - RIGHT_MARGIN, top: 8, bottom: FREQUENCY_HEIGHT - AXIS_HEIGHT };
    const columns = indices((area.right - area.left) * pen.density).map((column) => area.left + column / pen.density);
    const edges = columns.map((x) => edgeAt(linear(area.left, area.right, ...view)(x)));
    const isCommon = (edge) => counts.called[edge] >= Math.max(data.least_called * rows.shown.length, 1);
    const shares = ["gain", "loss"].map((name) =>
      edges.map((edge) => (isCommon(edge) ? counts[name][edge] / counts.called[edge] : 0)),
    );
    const reach = Math.min(Math.ceil(4 * Math.max(0.1, ...shares.flat())) / 4, 1);
    const y = linear(-reach, reach, area.bottom, area.top);
    for (const share of ticks(-reach, reach, 8)) {
      pen.box(area.left, y(share) - 0.5, area.right - area.left, 1, share ? RULE : MUTED);
      pen.text(percent(Math.abs(share)), area.left - 7, y(share), "right");
    }
    [
      ["Gained", 1],
      ["Lost", -1],
    ].forEach(([title, sign], side) => {
      const outline = columns.map((x, column) => [x, y(sign * shares[side][column])]);
      pen.area([[area.left, y(0)], ...outline, [area.right, y(0)]], data.frequency_colours[side]);
      pen.uprightText(title, area.left - 52, y((sign * reach) / 2));
    });
    drawGenomeAxis(pen, area, view, BORDER);
  });
  makeZoomable(canvas, () => area);
  explainOnHover(canvas, (x) => {
    if (x < area.left || x >= area.right) return null;
    const position = Math.floor(linear(area.left, area.right, ...view)(x));
    const [gained, lost, called] = Object.values(counts).map((count) => count[edgeAt(position)] ?? 0);
    const here = [position, position + 1];
    const told = `gained in ${gained} and lost in ${lost} of ${counted(called, "sample")} with a call`;
    return [`${locus(position)} ${cytobandsOf(here)}`.trim(), told, genesOf(here, position)]
      .filter(Boolean)
      .join("\n");
  });
}

let profile = { calls: [], x: [], y: [] };

/** A sample has no dots here, so its scale goes by its calls at even steps. */
function limitsOfCalls() {
  const x = indices(data.most_dots).map((step) => linear(0, data.most_dots, ...view)(step + 0.5));
  return limitsOf(
    { ...profile, x, y: x.map((position) => callAt(profile.calls, position)?.state.copy_number) },
    view,
  );
}

showLandmarks(byId("landmarks"), HEATMAP_MARGIN);
showFrequencies(byId("frequencies"));
showHeatmap(byId("heatmap"));
showLineKey(rowCalls.states);
const redrawProfile = showProfile(
  byId("profile"),
  () => profile,
  () => ({ height: 170, margin: HEATMAP_MARGIN, limits: limitsOfCalls() }),
);
selectionListeners.push(() => {
  const [row, isOne] = [rows.selected[0], rows.selected.length === 1];
  profile = { ...profile, calls: isOne ? rowCalls.of(row) : rowCalls.pooled(rows.selected) };
  byId("profile-name").textContent = isOne
    ? names[row]
    : [rows.title, counted(rows.selected.length, "sample")].filter(Boolean).join(" · ");
  byId("profile-facts").textContent = isOne ? factsOf(row) : "The median of the samples' calls";
  redrawProfile();
});
showRowTable(() => byId("profile").scrollIntoView({ block: "nearest" }));
select([0]);
for (const [id, table] of Object.entries(data.summaries)) {
  const mark = showTable(byId(id), table, {
    pick(row) {
      const [left, right] = table.ranges[row];
      mark([row]);
      if (id === "genes") showGene({ name: table.columns[0].values[row], left, right });
      else zoom([left, right]);
      byId("frequencies").scrollIntoView({ block: "nearest" });
    },
  });
}
