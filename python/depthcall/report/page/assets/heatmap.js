// The heatmap of cells or samples, with the tree or the names, and the bars, on its left.

const TREE_WIDTH = 96;
const BAR_WIDTH = 17;
const HEATMAP_MARGIN = TREE_WIDTH + BAR_WIDTH * bars.length + 6;
const HEATMAP_FOOT = 52;
// In pixels: a row that can hold text, and a branch that is worth drawing.
const LEGIBLE_ROW = 11;
const THINNEST_BRANCH = 3;

/** A colour as the four bytes of a pixel. */
const pixelOf = (colour) =>
  new Uint32Array(Uint8Array.from([...colour.match(/\w\w/g), "ff"], (pair) => parseInt(pair, 16)).buffer)[0];
const barLeft = (number) => TREE_WIDTH + 4 + BAR_WIDTH * number;
const treeX = linear(0, 1, TREE_WIDTH, 2);

function paintCalls(pen, area) {
  const image = new ImageData(...[area.right - area.left, area.bottom - area.top].map((size) => size * pen.density));
  const pixels = new Uint32Array(image.data.buffer).fill(pixelOf(NO_CALL));
  const x = linear(...view, 0, image.width);
  const columns = Int32Array.from(rowCalls.edges, (edge) => clamp(Math.round(x(edge)), 0, image.width));
  const colours = rowCalls.states.map((state) => pixelOf(colourOf(state)));
  const placeAt = linear(0, image.height, ...rows.range);
  for (let y = 0; y < image.height && rows.shown.length; y++) {
    const start = y * image.width;
    rowCalls.each(rows.shown[Math.floor(placeAt(y + 0.5))], (left, right, state) =>
      pixels.fill(colours[state], start + columns[left], start + columns[right]),
    );
  }
  pen.context.putImageData(image, area.left * pen.density, area.top * pen.density);
}

/** Calls `draw(value, first, last)` for each stretch of the rows in view that share `valueOf(row)`. */
function eachStretch(valueOf, draw) {
  for (let [first, last] = [rows.range[0], rows.range[0] + 1]; last <= rows.range[1]; last++) {
    const value = valueOf(rows.shown[first]);
    if (last < rows.range[1] && valueOf(rows.shown[last]) === value) continue;
    draw(value, first, last);
    first = last;
  }
}

function drawMargin(pen, y) {
  const hasTree = rows.forks.length > 0;
  for (const { height, first, last, children } of rows.forks) {
    if (y(last) - y(first) < THINNEST_BRANCH) continue;
    const [upper, lower] = children;
    const corners = [
      [upper.height, upper.middle],
      [height, upper.middle],
      [height, lower.middle],
      [lower.height, lower.middle],
    ];
    pen.line(
      corners.map(([depth, place]) => [treeX(depth), y(place)]),
      MUTED,
      0.7,
    );
  }
  if (!hasTree && y(1) - y(0) >= LEGIBLE_ROW) {
    eachStretch(
      (row) => row,
      (row, place) => pen.text(pen.fit(names[row], TREE_WIDTH), TREE_WIDTH, y(place + 0.5), "right"),
    );
  }
  bars.forEach((bar, number) =>
    eachStretch(
      (row) => bar.groups[row],
      (group, first, last) => {
        if (group < 0) return;
        pen.box(barLeft(number), y(first), BAR_WIDTH - 2, Math.max(y(last) - y(first), 0.5), bar.colours[group]);
        if (!bar.is_numbered || y(last) - y(first) < LEGIBLE_ROW) return;
        pen.text(bar.labels[group], barLeft(number) + BAR_WIDTH / 2 - 1, y((first + last) / 2), "center", INK);
      },
    ),
  );
}

function drawHeatmap(canvas) {
  // The height does not follow the filters, so that the table below stays under the reader's hand.
  const height = clamp(18 * names.length, 40, 440);
  const pen = penFor(canvas, height + HEATMAP_FOOT);
  const area = { left: HEATMAP_MARGIN, right: pen.width - RIGHT_MARGIN, top: 2, bottom: height + 2 };
  const y = linear(...rows.range, area.top, area.bottom);
  paintCalls(pen, area);
  drawGenomeAxis(pen, area, view, INK);
  pen.between(area.top, area.bottom, () => drawMargin(pen, y));
  bars.forEach(({ title }, number) => {
    pen.uprightText(pen.fit(title, HEATMAP_FOOT - 6), barLeft(number) + BAR_WIDTH / 2 - 1, area.bottom + 3, "right");
  });
  pen.frame(area);
  const selected = new Set(rows.selected);
  eachStretch(
    (row) => selected.has(row),
    (isSelected, first, last) => {
      const down = Math.max(y(last) - y(first), 2);
      if (isSelected) pen.box(area.right + 3, y((first + last) / 2) - down / 2, 7, down, ACCENT);
    },
  );
  return area;
}

/** Keeps the heatmap drawn. A click selects a row, a group in a bar, or a branch of the tree. */
function showHeatmap(canvas) {
  let area;
  const draw = () => (area = drawHeatmap(canvas));
  const placeAt = (y) =>
    clamp(Math.floor(linear(area.top, area.bottom, ...rows.range)(y)), rows.range[0], rows.range[1] - 1);
  const barAt = (x) => bars[Math.floor((x - barLeft(0)) / BAR_WIDTH)];

  /** The fork whose upright line is nearest, among those that hold the row at `y`. */
  function forkAt(x, y) {
    const distance = ({ height }) => Math.abs(treeX(height) - x);
    const place = placeAt(y);
    const holding = x < barLeft(0) ? rows.forks.filter(({ first, last }) => first <= place && place < last) : [];
    return holding.reverse().sort((a, b) => distance(a) - distance(b))[0];
  }

  followView(draw);
  selectionListeners.push(draw);
  makeZoomable(canvas, () => area, {
    click(x, y, event) {
      if (!rows.shown.length) return;
      const [row, bar, fork] = [rows.shown[placeAt(y)], barAt(x), forkAt(x, y)];
      if (fork) return select(rows.shown.slice(fork.first, fork.last), event, "Branch");
      if (!bar) return select([row], event);
      const group = bar.groups[row];
      select(
        rows.shown.filter((other) => bar.groups[other] === group),
        event,
        `${bar.title}: ${bar.labels[group] ?? "none"}`,
      );
    },
    dragDown(x, top, bottom, event) {
      if (!rows.shown.length) return;
      const range = [placeAt(top), placeAt(bottom) + 1];
      if (x < area.left || event.shiftKey) select(rows.shown.slice(...range), event);
      else zoomRows(range);
    },
  });
  explainOnHover(canvas, (x, y) => {
    if (y >= area.bottom || x >= area.right || !rows.shown.length) return null;
    const [row, bar, fork] = [rows.shown[placeAt(y)], barAt(x), forkAt(x, y)];
    if (fork) return `Branch of ${counted(fork.last - fork.first, noun)}`;
    if (x < area.left)
      return bar ? `${names[row]}\n${bar.title}: ${bar.labels[bar.groups[row]] ?? "none"}` : names[row];
    const position = linear(area.left, area.right, ...view)(x);
    return `${names[row]}\n${describeCall(callAt(rowCalls.of(row), position), position)}`;
  });
  for (const bar of bars.filter(({ key }) => key.length)) {
    const legend = add(byId("bar-keys"), "span", { className: "key" });
    add(legend, "strong", { textContent: bar.title });
    for (const [label, colour] of bar.key) addSwatch(legend, label, colour);
  }
}
