// The heatmap of cells, with the tree, the clones and the flags on its left.

const HEATMAP_MARGIN = 124;
const TREE_WIDTH = 84;
const CLONE_BAR = [88, 18];
const FLAG_BAR = [109, 11];

const callBytes = new Uint8Array(await (await unpack("calls")).arrayBuffer());
const shadeOf = (copies) => Math.min(copies, data.colours.length - 1);
const callsOfRow = (row) => callBytes.subarray(row * data.columns, (row + 1) * data.columns);
const columnAt = (position) => Math.floor((position / GENOME[1]) * data.columns);

/** The pixel for each byte of `callBytes`. */
const PIXELS = new Uint32Array(
  Uint8Array.from(
    indices(256).flatMap((copies) => {
      const colour = copies === data.missing ? NO_CALL : data.colours[shadeOf(copies)];
      return [...colour.match(/\w\w/g).map((pair) => parseInt(pair, 16)), 255];
    }),
  ).buffer,
);

function paintCalls(pen, area) {
  const [across, down] = [area.right - area.left, area.bottom - area.top].map((size) => size * pen.density);
  const image = new ImageData(across, down);
  const pixels = new Uint32Array(image.data.buffer);
  const columns = indices(image.width).map((x) => columnAt(linear(0, image.width, ...view)(x + 0.5)));
  for (let y = 0, at = 0; y < image.height; y++) {
    const calls = callsOfRow(Math.floor(((y + 0.5) / image.height) * data.order.length));
    for (const column of columns) pixels[at++] = PIXELS[calls[column]];
  }
  pen.context.putImageData(image, area.left * pen.density, area.top * pen.density);
}

function drawHeatmap(canvas, chosenRow) {
  const cells = data.order.length;
  const height = clamp(18 * cells, 40, 440);
  const pen = penFor(canvas, height + 36);
  const area = { left: HEATMAP_MARGIN, right: pen.width - 24, top: 2, bottom: height + 2 };
  const y = linear(0, cells, area.top, area.bottom);
  paintCalls(pen, area);
  drawGenomeAxis(pen, area, view, INK);

  const x = linear(0, 1, TREE_WIDTH, 1);
  for (const [fork, first, firstRow, second, secondRow] of data.forks) {
    const corners = [[first, firstRow], [fork, firstRow], [fork, secondRow], [second, secondRow]];
    pen.line(corners.map(([depth, row]) => [x(depth), y(row)]), MUTED, 0.7);
  }
  const rowHeight = Math.max(height / cells, 1 / pen.density);
  data.order.forEach((cell, row) => {
    // Each row reaches to the bottom and the next covers the rest, which leaves no seams.
    pen.box(CLONE_BAR[0], y(row), CLONE_BAR[1], area.bottom - y(row), data.clone_colours[cell]);
    if (data.cells.noisy_reason.values[cell]) pen.box(FLAG_BAR[0], y(row), FLAG_BAR[1], rowHeight, FLAGGED);
  });
  for (const [row, clone] of data.labels) pen.text(clone, CLONE_BAR[0] + CLONE_BAR[1] / 2, y(row), "center", INK);
  pen.uprightText("clone", CLONE_BAR[0] + CLONE_BAR[1] / 2, area.bottom + 3, "right");
  pen.uprightText("flag", FLAG_BAR[0] + FLAG_BAR[1] / 2, area.bottom + 3, "right");

  pen.context.strokeStyle = MUTED;
  pen.context.strokeRect(area.left, area.top, area.right - area.left, height);
  const middle = y(chosenRow + 0.5);
  pen.area([[area.right + 2, middle], [area.right + 12, middle - 5], [area.right + 12, middle + 5]], INK);
  return area;
}

/** Keeps the heatmap drawn, and returns the function that draws it again. A click calls `pick(cell)`. */
function showHeatmap(canvas, chosenRow, pick) {
  let area;
  const draw = () => (area = drawHeatmap(canvas, chosenRow()));
  const rowAt = (y) => Math.max(Math.floor(linear(area.top, area.bottom, 0, data.order.length)(y)), 0);
  followView(draw);
  makeZoomable(canvas, () => area, (y) => pick(data.order[rowAt(y)]));
  explainOnHover(canvas, (x, y) => {
    if (y >= area.bottom || x >= area.right) return null;
    const name = data.cells.cell.values[data.order[rowAt(y)]];
    if (x < area.left) return name;
    const position = linear(area.left, area.right, ...view)(x);
    const copies = callsOfRow(rowAt(y))[columnAt(position)];
    return `${name}\n${locus(position)}\n${copies === data.missing ? "no call" : `copy number ${copies}`}`;
  });
  return draw;
}
