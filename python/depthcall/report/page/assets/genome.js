// The genome's axis, and the zoom that all pictures along it share. A range is [left, right] on that axis.

const AXIS_HEIGHT = 24;
const MOST_LISTED = 200;
const NARROWEST_VIEW = 100;

const contigs = data.contigs.chrom.map((name, index) => {
  const [label, start, end, left] = ["label", "start", "end", "offset"].map((key) => data.contigs[key][index]);
  return { name, label, start, left, right: left + end - start };
});
const GENOME = [0, contigs.at(-1).right];
const rangeOf = (contig) => [contig.left, contig.right];
const contigIndex = (position) => bisect(contigs.length - 1, (index) => contigs[index].right > position);
const contigsIn = ([left, right]) => contigs.slice(contigIndex(left), contigIndex(right - 1) + 1);
const baseAt = (contig, position) => Math.floor(position) - contig.left + contig.start + 1;

function longestContigs(count) {
  const longest = [...contigs].sort((a, b) => b.right - b.left - (a.right - a.left)).slice(0, count);
  return longest.sort((a, b) => a.left - b.left);
}

function locus(position) {
  const contig = contigs[contigIndex(position)];
  return `${contig.name}:${plain(baseAt(contig, position))}`;
}

let view = GENOME;
const viewers = [];

/** Calls `draw` now, and whenever the zoom or the window changes. */
function followView(draw) {
  viewers.push(draw);
  keepDrawn(draw);
}

function zoom([left, right]) {
  const slack = Math.max(NARROWEST_VIEW - (right - left), 0) / 2;
  view = [left - slack, right + slack].map((edge) => clamp(Math.round(edge), ...GENOME));
  const shown = contigsIn(view);
  const isWhole = view[1] - view[0] === GENOME[1];
  const last = shown.length === 1 ? plain(baseAt(shown[0], view[1] - 1)) : locus(view[1] - 1);
  byId("region").value = isWhole && shown.length > 1 ? "" : `${locus(view[0])}-${last}`;
  byId("contig").value = isWhole || shown.length > 1 ? "all" : shown[0].left;
  byId("reset").disabled = isWhole;
  for (const draw of viewers) draw();
}

/** Draws the contigs' borders in `area`, and below it their names, or positions if there is one contig. */
function drawGenomeAxis(pen, area, range, colour) {
  const x = linear(...range, area.left, area.right);
  const shown = contigsIn(range);
  const baseline = area.bottom + 13;
  if (shown.length === 1) {
    const shift = shown[0].start - shown[0].left;
    const [size, unit] = range[1] - range[0] >= 2e6 ? [1e6, "Mb"] : [1e3, "kb"];
    for (const base of ticks(range[0] + shift, range[1] + shift, (area.right - area.left) / 90, 1)) {
      pen.box(x(base - shift) - 0.5, area.bottom, 1, 4, MUTED);
      pen.text(`${plain(base / size)} ${unit}`, x(base - shift), baseline);
    }
    return;
  }
  let free = -Infinity;
  for (const contig of shown) {
    const [left, right] = rangeOf(contig).map((edge) => clamp(x(edge), area.left, area.right));
    if (right - left < 5) continue;
    if (right < area.right - 1) pen.box(right - 0.35, area.top, 0.7, area.bottom - area.top, colour);
    const [middle, reach] = [(left + right) / 2, pen.measure(contig.label) / 2 + 1];
    if (middle - reach < free) continue;
    pen.text(contig.label, middle, baseline, "center", INK);
    free = middle + reach;
  }
  if (free < 0) pen.text(`${plain(shown.length)} contigs`, (area.left + area.right) / 2, baseline);
}

/** Dragging zooms to a range, and a click zooms to a contig, or within the area calls `pick(y)` if given. */
function makeZoomable(canvas, currentArea, pick) {
  canvas.style.cursor = "crosshair";
  canvas.onpointerdown = (down) => {
    if (down.button) return;
    const [area, frame] = [currentArea(), canvas.getBoundingClientRect()];
    const position = (x) => clamp(linear(area.left, area.right, ...view)(x - frame.left), ...view);
    const reach = (event) => [down.clientX, event.clientX].sort((a, b) => a - b);
    const band = add(document.body, "div", { className: "selection" });
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      const [left, right] = reach(move);
      band.style.cssText = `left:${left}px;width:${right - left}px;top:${frame.top}px;height:${frame.height}px`;
    };
    canvas.onlostpointercapture = () => band.remove();
    canvas.onpointerup = (up) => {
      canvas.onpointerup = null;
      const [left, right] = reach(up);
      if (right - left > 5) zoom([position(left), position(right)]);
      else if (pick && down.clientY - frame.top < area.bottom) pick(down.clientY - frame.top);
      else zoom(rangeOf(contigs[contigIndex(position(left))]));
    };
  };
}

byId("contig").append(
  new Option("whole genome", "all"),
  ...(contigs.length > 1 ? longestContigs(MOST_LISTED) : []).map(({ name, left }) => new Option(name, left)),
);
byId("contig").onchange = ({ target: { value } }) =>
  zoom(value === "all" ? GENOME : rangeOf(contigs[contigIndex(Number(value))]));
byId("reset").onclick = () => zoom(GENOME);
zoom(GENOME);
