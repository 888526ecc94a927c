// The data, and the helpers that all pictures share. Names reach the page only as text nodes or on a canvas.

const NARROWEST_PICTURE = 240;

const byId = (id) => document.getElementById(id);
const style = getComputedStyle(document.documentElement);
const [INK, MUTED, RULE, ACCENT, NO_CALL, SUBCLONAL, FILTERED] = "ink muted rule accent no-call subclonal filtered"
  .split(" ")
  .map((name) => style.getPropertyValue(`--${name}`).trim());

/** Undoes packing.py, wherever in `value` it was applied. */
async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (!value.packed) {
    for (const key of Object.keys(value)) value[key] = await unpack(value[key]);
    return value;
  }
  const text = atob(value.packed);
  const deflated = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const content = new Response(new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate")));
  if (!value.width) return content.json();
  const bytes = new Uint8Array(await content.arrayBuffer());
  const numbers = new Float64Array(bytes.length / value.width);
  for (let index = 0, total = 0; index < numbers.length; index++) {
    let code = 0;
    for (let plane = value.width - 1; plane >= 0; plane--) code = 256 * code + bytes[plane * numbers.length + index];
    total = (value.is_rising ? total : 0) + code - 1 + value.least;
    numbers[index] = code ? total * value.step : NaN;
  }
  return numbers;
}

const data = await unpack(JSON.parse(byId("data").textContent));

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const indices = (count) => Array.from({ length: count }, (_, index) => index);
const linear = (from, to, low, high) => (value) => low + ((value - from) / (to - from)) * (high - low);
const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 6 }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const counted = (count, noun) => `${plain(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;

function bases(count) {
  const rounded = Number(count.toPrecision(3));
  const [size, unit] = [
    [1e9, "Gb"],
    [1e6, "Mb"],
    [1e3, "kb"],
  ].find(([least]) => rounded >= least) ?? [1, "bp"];
  return `${plain(rounded / size)} ${unit}`;
}

function addSwatch(parent, label, colour) {
  const entry = add(parent, "span");
  add(entry, "i").style.background = colour;
  entry.append(label);
}

/** The first index below `count` at which `isPast` holds, as it does for all later ones. */
function bisect(count, isPast) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** At most about `count` round numbers from `low` to `high`. */
function ticks(low, high, count, leastStep = 0) {
  const rough = Math.max((high - low) / count, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return indices(Math.floor(high / step + 1e-9) - first + 1).map((index) => (first + index) * step + 0);
}

/** Clears a canvas, and returns a pen that draws on it in CSS pixels. */
function penFor(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = Math.max(canvas.clientWidth, NARROWEST_PICTURE);
  // Twice the pixels even on a plain screen, so that a copied picture is sharp on a slide.
  const density = Math.max(devicePixelRatio, 2);
  Object.assign(canvas, { width: width * density, height: height * density });
  const context = canvas.getContext("2d");
  context.scale(density, density);
  Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
  const trace = (points) => {
    context.beginPath();
    for (const [x, y] of points) context.lineTo(x, y);
  };
  const pen = {
    context,
    width,
    density,
    box(x, y, across, down, colour) {
      context.fillStyle = colour;
      context.fillRect(x, y, across, down);
    },
    line(points, colour, thickness = 1, dashes = []) {
      trace(points);
      context.setLineDash(dashes);
      Object.assign(context, { strokeStyle: colour, lineWidth: thickness }).stroke();
    },
    rule(fromX, fromY, toX, toY, ...style) {
      pen.line(
        [
          [fromX, fromY],
          [toX, toY],
        ],
        ...style,
      );
    },
    frame({ left, right, top, bottom }) {
      context.setLineDash([]);
      Object.assign(context, { strokeStyle: MUTED, lineWidth: 1 }).strokeRect(left, top, right - left, bottom - top);
    },
    area(points, colour) {
      trace(points);
      Object.assign(context, { fillStyle: colour }).fill();
    },
    dot(x, y, radius, colour) {
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      Object.assign(context, { fillStyle: colour }).fill();
    },
    text(words, x, y, align = "center", colour = MUTED) {
      Object.assign(context, { fillStyle: colour, textAlign: align }).fillText(words, x, y);
    },
    uprightText(words, x, y, align = "center") {
      context.save();
      context.translate(x, y);
      context.rotate(-Math.PI / 2);
      pen.text(words, 0, 0, align);
      context.restore();
    },
    measure: (words) => context.measureText(words).width,
    /** The words, cut short if they are wider than `room`. */
    fit(words, room) {
      if (pen.measure(words) <= room) return words;
      const cut = (count) => `${words.slice(0, count)}…`;
      return cut(bisect(words.length, (count) => pen.measure(cut(count + 1)) > room));
    },
    /** Calls `draw`, which cannot reach outside the rows from `top` to `bottom`. */
    between(top, bottom, draw) {
      context.save();
      context.beginPath();
      context.rect(0, top, width, bottom - top);
      context.clip();
      draw();
      context.restore();
    },
  };
  pen.box(0, 0, width, height, "#fff");
  return pen;
}

/** Shows what `describe(x, y)` says of the point under the mouse. */
function explainOnHover(canvas, describe) {
  const tip = byId("tip");
  canvas.addEventListener("mouseleave", () => (tip.hidden = true));
  canvas.addEventListener("mousemove", (event) => {
    tip.textContent = describe(event.offsetX, event.offsetY) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  });
}

/** Calls `draw` now, and whenever the window takes another size. */
function keepDrawn(draw) {
  draw();
  addEventListener("resize", draw);
}
