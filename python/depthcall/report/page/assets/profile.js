// A profile: `calls` of [left, right, copies, shade] over dots at `x` and `y`, with a strip of the calls below.

const STRIP_HEIGHT = 7;

function callAt({ calls }, position) {
  const call = calls[bisect(calls.length, (index) => calls[index][1] > position)];
  return call?.[0] <= position ? call : undefined;
}

/** The dots in a range as [x, y, call], averaged within each call down to about `most`. */
function dotsIn(profile, range, most) {
  const { x, y } = profile;
  const [first, last] = range.map((edge) => bisect(x.length, (index) => x[index] >= edge));
  const size = Math.max(Math.round((last - first) / most), 1);
  const dots = [];
  for (let index = first; index < last; ) {
    const call = callAt(profile, x[index]);
    let [count, sumX, sumY] = [0, 0, 0];
    do {
      [count, sumX, sumY] = [count + 1, sumX + x[index], sumY + y[index]];
    } while (++index < last && count < size && x[index] < call?.[1]);
    if (call) dots.push([sumX / count, sumY / count, call]);
  }
  return dots;
}

/** The top of the scale: as `Profile.ceiling` finds it, but for any zoom. */
function ceilingOf(dots) {
  const heights = Float64Array.from(dots, ([, y, call]) => Math.min(y, call[2] + 2)).sort();
  return Math.max(Math.round(heights[Math.floor(0.995 * heights.length)] ?? 0), 2) + 1.5;
}

/** Draws a profile and returns its area. What lies above `ceiling` is drawn at the top, as a triangle. */
function drawProfile(canvas, profile, range, { height, margin = 44, ceiling }) {
  const pen = penFor(canvas, height);
  const right = pen.width - (profile.depth ? 52 : 24);
  const area = { left: margin, right, top: 20, bottom: height - AXIS_HEIGHT };
  const floor = area.bottom - STRIP_HEIGHT;
  const dots = dotsIn(profile, range, Math.min(data.most_dots, 3 * pen.width));
  ceiling ??= ceilingOf(dots);
  const x = linear(...range, area.left, area.right);
  const y = (copies) => linear(-0.4, ceiling, floor, area.top)(clamp(copies, -0.4, ceiling));

  const rows = (floor - area.top) / 16;
  for (const copies of ticks(0, ceiling, rows, 1)) {
    pen.box(area.left, y(copies) - 0.5, area.right - area.left, 1, RULE);
    pen.text(copies, area.left - 7, y(copies), "right");
  }
  pen.uprightText("Copy number", area.left - 35, (area.top + floor) / 2);
  if (profile.depth) {
    const { zero, spacing } = profile.depth;
    for (const depth of ticks(zero, zero + spacing * ceiling, rows / 2)) {
      pen.text(plain(depth), area.right + 6, y((depth - zero) / spacing), "left");
    }
    pen.uprightText("Depth", pen.width - 8, (area.top + floor) / 2);
  }
  drawGenomeAxis(pen, area, range, "#b9c0c8");

  const radius = dots.length > pen.width / 2 ? 1.3 : dots.length > pen.width / 8 ? 2 : 3;
  for (const [position, copies, call] of dots) pen.dot(x(position), y(copies), radius, data.colours[call[3]]);
  pen.box(area.left, floor, area.right - area.left, STRIP_HEIGHT, NO_CALL);
  let free = 0;
  for (const [start, end, copies, shade] of profile.calls) {
    if (end <= range[0] || start >= range[1]) continue;
    const left = x(Math.max(start, range[0]));
    const across = x(Math.min(end, range[1])) - left;
    pen.box(left, floor, Math.max(across, 0.5), STRIP_HEIGHT, data.colours[shade]);
    if (copies < ceiling) {
      pen.box(left, y(copies) - 1, Math.max(across, 1.5), 2, INK);
    } else {
      const middle = left + across / 2;
      pen.area([[middle - 4, area.top], [middle + 4, area.top], [middle, area.top - 7]], data.colours[shade]);
      if (middle < free) continue;
      pen.text(copies, middle, area.top - 13);
      free = middle + 20;
    }
  }
  pen.context.strokeStyle = MUTED;
  pen.context.strokeRect(area.left, floor, area.right - area.left, STRIP_HEIGHT);
  return area;
}

/** Keeps `currentProfile()` drawn at the shared zoom, and returns the function that draws it again. */
function showProfile(canvas, currentProfile, options) {
  let area;
  const draw = () => (area = drawProfile(canvas, currentProfile(), view, options()));
  followView(draw);
  makeZoomable(canvas, () => area);
  explainOnHover(canvas, (x) => {
    if (x < area.left || x >= area.right) return null;
    const position = linear(area.left, area.right, ...view)(x);
    const call = callAt(currentProfile(), position);
    return `${locus(position)}\n${call ? `copy number ${call[2]}` : "no call"}`;
  });
  return draw;
}
