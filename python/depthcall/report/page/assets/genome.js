// The genome's axis, and the zoom that all pictures along it share. A range is [left, right] on that axis.

const AXIS_HEIGHT = 29;
const NARROWEST_VIEW = 100;
const RIGHT_MARGIN = 52;
// In pixels. A shorter drag is a click.
const SHORTEST_DRAG = 5;

const contigs = data.contigs.chrom.map((name, index) => {
  const [label, start, offset, left] = ["label", "start", "offset", "edges"].map((key) => data.contigs[key][index]);
  return { name, label, shift: start - offset, left, right: data.contigs.edges[index + 1] };
});
const GENOME = [0, contigs.at(-1).right];
const rangeOf = (contig) => [contig.left, contig.right];
const contigIndex = (position) => bisect(contigs.length - 1, (index) => contigs[index].right > position);
const contigsIn = ([left, right]) => contigs.slice(contigIndex(left), contigIndex(right - 1) + 1);

/** A gene panel's axis is stretched between `knots`. This maps a value from one of their two rows to the other. */
function throughKnots(value, row) {
  if (!data.knots) return value;
  const [from, to] = [data.knots[row], data.knots[1 - row]];
  const next = clamp(
    bisect(from.length, (index) => from[index] > value),
    1,
    from.length - 1,
  );
  return linear(from[next - 1], from[next], to[next - 1], to[next])(value);
}

const baseAt = (contig, position) => Math.floor(throughKnots(position, 1)) + contig.shift + 1;
const positionAfter = (contig, base) => throughKnots(base - contig.shift, 0);
const basesIn = ([left, right]) => throughKnots(right, 1) - throughKnots(left, 1);

function longestContigs(count) {
  const longest = [...contigs].sort((a, b) => b.right - b.left - (a.right - a.left)).slice(0, count);
  return longest.sort((a, b) => a.left - b.left);
}

function locus(position) {
  const contig = contigs[contigIndex(position)];
  return `${contig.name}:${plain(baseAt(contig, position))}`;
}

function rangeName([left, right]) {
  const contig = contigs[contigIndex(left)];
  return `${locus(left)}-${right <= contig.right ? plain(baseAt(contig, right - 1)) : locus(right - 1)}`;
}

/** A range with as much again on each side, and at least `flank` bases, within its contig. */
function withFlanks([left, right], flank = 0) {
  const reach = Math.max(right - left, flank);
  return [left - reach, right + reach].map((edge) => clamp(edge, ...rangeOf(contigs[contigIndex(left)])));
}

let view = GENOME;
let colouring = data.colourings[0];
/** The gene that was last asked for, as { name, left, right }. */
let markedGene;
const viewers = [];
const redraw = () => viewers.forEach((draw) => draw());

/** Calls `draw` now, and whenever the zoom, the colours or the window change. */
function followView(draw) {
  viewers.push(draw);
  keepDrawn(draw);
}

function zoom([left, right]) {
  const slack = Math.max(NARROWEST_VIEW - (right - left), 0) / 2;
  view = [left - slack, right + slack].map((edge) => clamp(Math.round(edge), ...GENOME));
  redraw();
}

/** Marks the gene that was asked for, if it is in view. */
function drawMarkedGene(pen, area, range) {
  if (!markedGene || markedGene.right <= range[0] || markedGene.left >= range[1]) return;
  const x = linear(...range, area.left, area.right);
  for (const edge of [markedGene.left, markedGene.right]) {
    if (edge >= range[0] && edge <= range[1]) pen.rule(x(edge), area.top, x(edge), area.bottom, INK, 0.8, [3, 3]);
  }
}

/** Draws the contigs' borders in `area`, and below it their names, or positions if there is one contig. */
function drawGenomeAxis(pen, area, range, colour) {
  const x = linear(...range, area.left, area.right);
  const shown = contigsIn(range);
  const baseline = area.bottom + 13;
  drawMarkedGene(pen, area, range);
  if (shown.length === 1) {
    const [contig] = shown;
    const [size, unit] = basesIn(range) >= 2e6 ? [1e6, "Mb"] : [1e3, "kb"];
    const count = (area.right - area.left) / 110;
    const marks = data.knots
      ? ticks(range[0], range[1] - 1, count).map((position) => [position, plain(baseAt(contig, position))])
      : ticks(...range.map((edge) => edge + contig.shift), count, 1).map((base) => [
          base - contig.shift,
          `${plain(base / size)} ${unit}`,
        ]);
    for (const [position, words] of marks) {
      pen.box(x(position) - 0.5, area.bottom, 1, 4, MUTED);
      pen.text(words, x(position), baseline);
    }
    return;
  }
  // A name that finds no room drops to a second line.
  const free = [-Infinity, -Infinity];
  for (const contig of shown) {
    const [left, right] = rangeOf(contig).map((edge) => clamp(x(edge), area.left, area.right));
    if (right - left < 5) continue;
    if (right < area.right - 1) pen.box(right - 0.35, area.top, 0.7, area.bottom - area.top, colour);
    const [middle, reach] = [(left + right) / 2, pen.measure(contig.label) / 2 + 1];
    const line = free.findIndex((edge) => middle - reach >= edge);
    if (line < 0) continue;
    pen.text(contig.label, middle, baseline - 3 + 12 * line, "center", INK);
    free[line] = middle + reach;
  }
  if (free[0] < 0) pen.text(`${plain(shown.length)} contigs`, (area.left + area.right) / 2, baseline);
}

/**
 * Dragging across zooms to a range, and a click zooms to a contig. If they are given, a click above the axis calls
 * `click(x, y, event)` instead, and dragging down calls `dragDown(x, top, bottom, event)`.
 */
function makeZoomable(canvas, currentArea, { click, dragDown } = {}) {
  canvas.style.cursor = "crosshair";
  canvas.onpointerdown = (down) => {
    if (down.button) return;
    const [area, frame] = [currentArea(), canvas.getBoundingClientRect()];
    const position = (x) => clamp(linear(area.left, area.right, ...view)(x), ...view);
    const [x, y] = [down.clientX - frame.left, down.clientY - frame.top];
    const dragged = (event) => {
      const [left, right] = [x, event.clientX - frame.left].sort((a, b) => a - b);
      const [top, bottom] = [y, event.clientY - frame.top].sort((a, b) => a - b);
      return dragDown && (x < area.left || bottom - top > right - left)
        ? { left: 0, right: frame.width, top, bottom, isDown: true, length: bottom - top }
        : { left, right, top: 0, bottom: frame.height, length: right - left };
    };
    const band = add(document.body, "div", { className: "selection" });
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      const { left, right, top, bottom } = dragged(move);
      const box = { left: frame.left + left, top: frame.top + top, width: right - left, height: bottom - top };
      for (const name in box) band.style[name] = `${box[name]}px`;
    };
    canvas.onlostpointercapture = () => band.remove();
    canvas.onpointerup = (up) => {
      canvas.onpointerup = null;
      const { left, right, top, bottom, isDown, length } = dragged(up);
      if (length > SHORTEST_DRAG && isDown) dragDown(x, top, bottom, up);
      else if (length > SHORTEST_DRAG) zoom([position(left), position(right)]);
      else if (click && y < area.bottom) click(x, y, up);
      else zoom(rangeOf(contigs[contigIndex(position(x))]));
    };
  };
}
