// The rows of a heatmap, which are cells or samples: which are shown, in what order, and which are selected.

const { bars, noun, gaps } = data.heatmap;
const rowCalls = new Calls(data.heatmap.calls);
const names = data.table.columns[0].values;

const rows = {
  /** Those that pass the table's filters, from top to bottom. */
  shown: indices(names.length),
  /** The part of `shown` that is zoomed to. */
  range: [0, names.length],
  /** The tree over `shown`, as { height, middle, first, last, children }. */
  forks: [],
  selected: [],
  /** What the selection is called, if it is a clone or some other group. */
  title: "",
};
const selectionListeners = [];

/** Joins neighbouring rows from the lowest gap up, as `forks` in views/rows.py does. */
function growTree(isSameGroup) {
  const [forks, open] = [[], []];
  rows.shown.forEach((row, place) => {
    const next = rows.shown[place + 1];
    let gap = Infinity;
    if (gaps && next > row && isSameGroup(row, next)) gap = gaps.subarray(row, next).reduce((a, b) => Math.max(a, b));
    let node = { height: 0, middle: place + 0.5, first: place, last: place + 1 };
    while (open.at(-1)?.gap <= gap) {
      const { node: upper, gap: height } = open.pop();
      node = {
        height,
        middle: (upper.middle + node.middle) / 2,
        first: upper.first,
        last: node.last,
        children: [upper, node],
      };
      forks.push(node);
    }
    if (gap < Infinity) open.push({ node, gap });
  });
  return forks;
}

function arrange(shown) {
  const column = data.table.columns[byId("order").selectedIndex - 1];
  const compare = column ? byColumn(column) : () => 0;
  rows.shown = shown.toSorted((a, b) => compare(a, b) || a - b);
  rows.forks = growTree((a, b) => !compare(a, b));
  rows.range = [0, shown.length];
}

function zoomRows(range) {
  rows.range = range;
  redraw();
}

/** Selects rows. With Shift, Ctrl or Cmd they are added, or taken away if all are selected already. */
function select(chosen, event, title = "") {
  if (event?.shiftKey || event?.ctrlKey || event?.metaKey) {
    const all = new Set(rows.selected);
    const isHeld = chosen.every((row) => all.has(row));
    for (const row of chosen) isHeld ? all.delete(row) : all.add(row);
    [chosen, title] = [[...all], ""];
  }
  Object.assign(rows, { selected: chosen.toSorted((a, b) => a - b), title });
  for (const listener of selectionListeners) listener();
}

function placesOfSelection() {
  const selected = new Set(rows.selected);
  return indices(rows.shown.length).filter((place) => selected.has(rows.shown[place]));
}

function downloadNames() {
  const text = rows.selected.map((row) => `${names[row]}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: `${noun}s.txt` }).click();
}

function showRowControls() {
  const total = counted(names.length, noun);
  const isZoomed = rows.range[1] - rows.range[0] < rows.shown.length;
  const shown =
    rows.range[1] - rows.range[0] < names.length ? `${plain(rows.range[1] - rows.range[0])} of ${total}` : total;
  byId("row-count").value = `${shown}, ${plain(rows.selected.length)} selected`;
  byId("all-rows").disabled = !isZoomed;
  byId("download").disabled = !rows.selected.length;
  byId("zoom-rows").disabled = !placesOfSelection().length;
}

/** Shows the table whose filters choose the rows. A click on a row selects it, and calls `reveal`. */
function showRowTable(reveal) {
  const mark = showTable(byId("table"), data.table, {
    pick(row, event) {
      select([row], event);
      reveal();
    },
    filtered(shown) {
      arrange(shown);
      redraw();
    },
  });
  selectionListeners.push(() => mark(rows.selected));
}

/** The facts of one row, for a heading. */
const factsOf = (row) =>
  data.table.columns
    .filter((column) => column.is_fact && column.values[row] !== null)
    .map((column) => `${column.title}: ${formatted(column, row)}`)
    .join(" · ");

byId("order").append(...data.table.columns.map(({ title }) => new Option(title)));
byId("order").onchange = () => {
  arrange(rows.shown);
  redraw();
};
byId("select-shown").onclick = () => select(rows.shown.slice(...rows.range));
byId("download").onclick = downloadNames;
byId("all-rows").onclick = () => zoomRows([0, rows.shown.length]);
byId("zoom-rows").onclick = () => {
  const places = placesOfSelection();
  zoomRows([places[0], places.at(-1) + 1]);
};
arrange(rows.shown);
followView(showRowControls);
selectionListeners.push(showRowControls);
