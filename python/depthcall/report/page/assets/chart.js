// Draws a small chart, as views/charts.py describes it.

const CHART_HEIGHT = 250;

function logTicks(low, high) {
  const factors = high / low > 100 ? [1] : [1, 2, 5];
  const round = indices(13).flatMap((power) => factors.map((factor) => factor * 10 ** power));
  return round.filter((value) => value >= low && value <= high);
}

const MARKS = {
  line: (pen, layer, points) => pen.line(points, layer.colour, 1.5),
  band(pen, layer, points, y) {
    const back = points.map(([x], index) => [x, y(layer.low[index] ?? layer.low)]).reverse();
    pen.area([...points, ...back], layer.colour);
  },
  bars(pen, layer, points, y) {
    const steps = layer.y.flatMap((_, bar) => [points[bar], [points[bar + 1][0], points[bar][1]]]);
    pen.area([[points[0][0], y(0)], ...steps, [points.at(-1)[0], y(0)]], layer.colour);
  },
  tiles(pen, layer, points, y) {
    layer.strengths.forEach((strengths, row) =>
      strengths.forEach((strength, column) => {
        // Edges on whole pixels leave no seams.
        const edges = [points[column][0], points[column + 1][0], y(layer.y[row + 1]), y(layer.y[row])];
        const [left, right, top, bottom] = edges.map(Math.round);
        pen.context.globalAlpha = strength * layer.opacity;
        pen.box(left, top, right - left, bottom - top, layer.colour);
      }),
    );
  },
  points(pen, layer, points) {
    const radius = layer.texts ? 4 : points.length > 1000 ? 1.5 : 2.6;
    points.forEach(([x, y], index) => {
      pen.dot(x, y, radius, layer.colour);
      if (layer.texts?.[index]) pen.text(layer.texts[index], x, y - 11, "center", INK);
    });
  },
};

/** Draws a chart, and returns the [x, y, row] of its points that stand for rows of a table. */
function drawChart(canvas, chart) {
  const pen = penFor(canvas, CHART_HEIGHT);
  const [left, right, top, bottom] = [52, pen.width - 12, 22, CHART_HEIGHT - 40];
  const warp = chart.is_log_x ? Math.log : (value) => value;
  const x = (value) => linear(...chart.x_range.map(warp), left, right)(warp(value));
  const y = linear(...chart.y_range, bottom, top);

  for (const value of ticks(...chart.y_range, 6)) {
    pen.box(left, y(value) - 0.25, right - left, 0.5, RULE);
    pen.text(compact(value), left - 6, y(value), "right");
  }
  for (const value of chart.is_log_x ? logTicks(...chart.x_range) : ticks(...chart.x_range, 7)) {
    pen.box(x(value) - 0.5, bottom, 1, 4, MUTED);
    pen.text(compact(value), x(value), bottom + 13);
  }
  pen.text(chart.x_label, (left + right) / 2, bottom + 31);
  pen.uprightText(chart.y_label, 9, (top + bottom) / 2);

  const marks = [];
  let keyLeft = left;
  for (const layer of chart.layers) {
    const points = layer.x.map((value, index) => [x(value), y(layer.y[index])]);
    pen.context.globalAlpha = layer.opacity;
    MARKS[layer.kind](pen, layer, points, y);
    pen.context.globalAlpha = 1;
    layer.rows?.forEach((row, index) => marks.push([...points[index], row]));
    if (!layer.label) continue;
    pen.dot(keyLeft + 4, 9, 4, layer.colour);
    pen.text(layer.label, keyLeft + 12, 9, "left");
    keyLeft += pen.measure(layer.label) + 26;
  }
  pen.line(
    [
      [left, top],
      [left, bottom],
      [right, bottom],
    ],
    MUTED,
  );
  return marks;
}

/**
 * Adds `currentCharts()` to `parent`, and returns the function that draws them again.
 * The point of a row shows its `name(row)`, and a click on it calls `pick(row)`.
 */
function showCharts(parent, currentCharts, { name, pick } = {}) {
  const drawers = currentCharts().map(({ title }, index) => {
    const panel = add(parent, "div");
    add(panel, "h3", { textContent: title });
    const canvas = add(panel, "canvas", { role: "img", ariaLabel: title });
    let marks;
    const rowAt = (x, y) => {
      const distance = (mark) => Math.hypot(mark[0] - x, mark[1] - y);
      return marks.filter((mark) => distance(mark) < 8).sort((a, b) => distance(a) - distance(b))[0]?.[2];
    };
    explainOnHover(canvas, (x, y) => (rowAt(x, y) === undefined ? null : name(rowAt(x, y))));
    canvas.onclick = ({ offsetX, offsetY }) => {
      const row = rowAt(offsetX, offsetY);
      if (row !== undefined) pick(row);
    };
    return () => (marks = drawChart(canvas, currentCharts()[index]));
  });
  const draw = () => drawers.forEach((drawOne) => drawOne());
  keepDrawn(draw);
  return draw;
}
