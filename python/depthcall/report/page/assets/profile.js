// A profile: `calls` over dots at `x` and `y`, with a strip of the calls below.
// `y` is the copy number, or with `isLog2` the ratio to the sample's typical depth.

const STRIP_HEIGHT = 7;
const PROFILE_MARGIN = 56;
const BORDER = "#b9c0c8";
// In pixels: the room for the number over a triangle.
const NUMBER_WIDTH = 22;

const dotRadius = (count, width) => (count > width / 2 ? 1.3 : count > width / 8 ? 2 : 3);
const callsIn = ({ calls }, range) => within(calls, range);
const quantile = (values, share) => Float64Array.from(values).sort()[Math.floor(share * values.length)] ?? 0;

/** The dots in a range as [x, y, call], averaged within each call down to about `most`. */
function dotsIn(profile, range, most) {
  const { x, y } = profile;
  const [first, last] = range.map((edge) => bisect(x.length, (index) => x[index] >= edge));
  const size = Math.max(Math.round((last - first) / most), 1);
  const dots = [];
  for (let index = first; index < last; ) {
    const call = callAt(profile.calls, x[index]);
    let [count, sumX, sumY] = [0, 0, 0];
    do {
      [count, sumX, sumY] = [count + 1, sumX + x[index], sumY + y[index]];
    } while (++index < last && count < size && x[index] < call?.right);
    if (call && isKnown(sumY))
      dots.push([sumX / count, profile.isLog2 ? Math.log2(sumY / count) : sumY / count, call]);
  }
  return dots;
}

/** The height at which a call is drawn. */
function levelOf(call, isLog2) {
  return isLog2 ? call.log2_ratio : call.state.copy_number + ((call.state.is_subclonal && call.measured) || 0);
}

/** The bottom and top of the scale: as `Profile.limits` finds them, but for any zoom. */
function limitsOf(profile, range, dots = dotsIn(profile, range, data.most_dots)) {
  const passed = dots.filter(([, , call]) => !call.state.is_filtered);
  if (profile.isLog2) {
    const sizes = passed.map(([, y]) => Math.abs(y));
    const reach = clamp(1.4 * quantile(sizes, 0.99), 0.05, 4);
    return [-reach, reach];
  }
  const heights = passed.map(([, y, call]) => Math.min(y, call.state.copy_number + 2));
  let highest = Math.round(quantile(heights, 0.995));
  if (contigsIn(range).length === 1) {
    for (const { left, right, state } of callsIn(profile, range)) {
      if (!state.is_filtered && 1000 * (right - left) > range[1] - range[0])
        highest = Math.max(highest, state.copy_number);
    }
  }
  const top = Math.max(Math.max(highest, 2) + 1.5, 1.15 * highest);
  return [-Math.max(0.4, 0.03 * top), top];
}

function drawScale(pen, area, values, y, title) {
  for (const value of values) {
    pen.box(area.left, y(value) - 0.5, area.right - area.left, 1, RULE);
    pen.text(plain(value), area.left - 7, y(value), "right");
  }
  pen.uprightText(title, area.left - 46, (area.top + area.bottom) / 2);
}

/** Draws the calls that are above the scale as triangles. Where numbers would collide, the highest is written. */
function drawOverflow(pen, area, marks) {
  const written = [];
  marks.sort((a, b) => a.state.is_filtered - b.state.is_filtered || b.state.copy_number - a.state.copy_number);
  for (const { x, state } of marks.toReversed()) {
    const corners = [-4, 0, 4].map((across) => [x + across, area.top - (across ? 0 : 7)]);
    pen.area(corners, colourOf(state));
  }
  for (const { x, state } of marks) {
    if (written.some((other) => Math.abs(other - x) < NUMBER_WIDTH)) continue;
    pen.text(state.copy_number, x, area.top - 13, "center", state.is_filtered ? FILTERED : INK);
    written.push(x);
  }
}

/** Draws a profile and returns its area. */
function drawProfile(canvas, profile, range, { height, margin = PROFILE_MARGIN, limits }) {
  const pen = penFor(canvas, height);
  const area = { left: margin, right: pen.width - RIGHT_MARGIN, top: 20, bottom: height - AXIS_HEIGHT };
  const floor = area.bottom - STRIP_HEIGHT;
  const dots = dotsIn(profile, range, Math.min(profile.mostDots ?? data.most_dots, 3 * pen.width));
  const [low, high] = limits ?? limitsOf(profile, range, dots);
  const x = (position) => linear(...range, area.left, area.right)(clamp(position, ...range));
  const y = (level) => linear(low, high, floor, area.top)(clamp(level, low, high));

  const rows = (floor - area.top) / 18;
  if (profile.isLog2) drawScale(pen, area, ticks(low, high, rows / 1.5), y, "log2 ratio");
  else drawScale(pen, area, ticks(0, high, rows, 1), y, "Copy number");
  if (profile.depth && !profile.isLog2) {
    const { zero, spacing } = profile.depth;
    for (const depth of ticks(zero, zero + spacing * high, rows / 2)) {
      pen.text(compact(depth), area.right + 6, y((depth - zero) / spacing), "left");
    }
    pen.uprightText("Depth", pen.width - 7, (area.top + floor) / 2);
  }
  drawGenomeAxis(pen, area, range, BORDER);

  const radius = dotRadius(dots.length, pen.width);
  for (const [position, level, call] of dots) pen.dot(x(position), y(level), radius, colourOf(call.state));
  const overflow = [];
  for (const call of callsIn(profile, range)) {
    const { state } = call;
    const [left, level] = [x(call.left), levelOf(call, profile.isLog2)];
    const right = Math.max(x(call.right), left + 1.5);
    const draw = (at, ...style) => pen.rule(left, y(at), right, y(at), ...style);
    pen.box(left, floor, Math.max(x(call.right) - left, 0.5), STRIP_HEIGHT, colourOf(state));
    if (!profile.isLog2 && isKnown(state.minor_copy_number) && !state.is_filtered)
      draw(state.minor_copy_number - 0.012 * high, ACCENT, 1.5);
    if (level > high) overflow.push({ x: (left + right) / 2, state });
    else if (state.is_filtered) draw(level, FILTERED, 2, [2, 2]);
    else if (state.is_subclonal) draw(level, SUBCLONAL, 2.5, [6, 2]);
    else draw(level, INK, 2);
  }
  drawOverflow(pen, area, overflow);
  pen.frame({ ...area, top: floor });
  return area;
}

/** Draws the allele fractions, with their mirror images, and returns the area. */
function drawAlleles(canvas, profile, range, { height }) {
  const pen = penFor(canvas, height);
  const area = { left: PROFILE_MARGIN, right: pen.width - RIGHT_MARGIN, top: 8, bottom: height - AXIS_HEIGHT };
  const x = (position) => linear(...range, area.left, area.right)(clamp(position, ...range));
  const y = linear(-0.03, 1.03, area.bottom, area.top);
  drawScale(pen, area, [0, 0.25, 0.5, 0.75, 1], y, "Allele fraction");
  drawGenomeAxis(pen, area, range, BORDER);
  const { alleles } = profile;
  const [first, last] = range.map((edge) => bisect(alleles.x.length, (index) => alleles.x[index] >= edge));
  const step = Math.ceil((last - first) / data.most_dots);
  const radius = dotRadius((last - first) / step, pen.width) - 0.3;
  for (let index = first; index < last; index += step) {
    for (const fraction of [alleles.y[index], 1 - alleles.y[index]])
      pen.dot(x(alleles.x[index]), y(fraction), radius, data.allele_colour);
  }
  for (const { left, right, expected_fraction: minor, state } of callsIn(profile, range)) {
    if (!isKnown(minor) || state.is_filtered) continue;
    for (const fraction of [minor, 1 - minor]) pen.rule(x(left), y(fraction), x(right), y(fraction), INK, 1.5);
  }
  return area;
}

/** Keeps `currentProfile()` drawn at the shared zoom, and returns the function that draws it again. */
function showProfile(canvas, currentProfile, options, drawOn = drawProfile) {
  let area;
  const draw = () => (area = drawOn(canvas, currentProfile(), view, options()));
  followView(draw);
  makeZoomable(canvas, () => area);
  explainOnHover(canvas, (x) => {
    if (x < area.left || x >= area.right) return null;
    const [position, reach] = [
      linear(area.left, area.right, ...view)(x),
      (2 * (view[1] - view[0])) / (area.right - area.left),
    ];
    // A focal event is thinner than the pointer, so the highest one within two pixels speaks.
    const isFocal = ({ left, right }) => right - left < reach;
    const [focal] = callsIn(currentProfile(), [position - reach, position + reach])
      .filter(isFocal)
      .sort((a, b) => b.state.copy_number - a.state.copy_number);
    return focal ? describeCall(focal, focal.left) : describeCall(callAt(currentProfile().calls, position), position);
  });
  return draw;
}

/** Explains the kinds of line that profiles of these states have. */
function showLineKey(states) {
  const kinds = [
    ["call", INK, "solid", () => true],
    ["minor copy number", ACCENT, "solid", (state) => isKnown(state.minor_copy_number)],
    ["subclonal, at its measured level", SUBCLONAL, "dashed", (state) => state.is_subclonal],
    ["filtered, with pale dots", FILTERED, "dotted", (state) => state.is_filtered],
  ];
  const present = kinds.filter((kind) => states.some(kind[3]));
  for (const [label, borderColor, borderTopStyle] of present.length > 1 ? present : []) {
    const entry = add(byId("lines"), "span");
    Object.assign(add(entry, "b").style, { borderColor, borderTopStyle });
    entry.append(label);
  }
}
