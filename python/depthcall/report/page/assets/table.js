// A table that sorts and filters. Rows are added as the reader scrolls, so that its length costs nothing.
// A column is { title, values, decimals }. Text has no decimals, and a `choice` is matched only as a whole.

const ROWS_AT_ONCE = 100;
const FEWEST_TO_FILTER = 4;
// A column with more values than this gets a box to type in, and no menu.
const MOST_CHOICES = 100;
const compareText = new Intl.Collator("en", { numeric: true }).compare;

function formatted({ values, decimals }, row) {
  if (values[row] === null || decimals === null) return values[row] ?? "";
  return decimals ? values[row].toFixed(decimals) : plain(values[row]);
}

/** Compares two rows by a column. Blanks come last in both directions. */
function byColumn({ values, decimals }, sign = 1) {
  const compare = decimals === null ? compareText : (a, b) => a - b;
  return (a, b) => (values[a] === null) - (values[b] === null) || sign * compare(values[a], values[b]);
}

/** The test of a row for some text. Where a name is the whole of that text, longer names do not match. */
function textTest(columns, text) {
  const sought = text.trim().toLowerCase();
  const isWhole = (value) => value?.toLowerCase().split(", ").includes(sought);
  const tests = columns.map(({ values, is_choice }) =>
    is_choice || values.some(isWhole)
      ? (row) => isWhole(values[row])
      : (row) => values[row]?.toLowerCase().includes(sought),
  );
  return (row) => tests.some((test) => test(row));
}

/** The test of a row for a number as it is shown, a comparison such as >=20 or <1M, or a range such as 2-3. */
function numberTest({ values, decimals }, text) {
  const number = String.raw`(-?[\d.]+)([km]?)b?`;
  const parts = new RegExp(`^([<>]?)(=?)${number}(?:[-–]${number})?$`).exec(text.toLowerCase().replace(/[\s,]/g, ""));
  if (!parts) return () => true;
  const [first, last] = [3, 5].map((at) => Number(parts[at]) * ({ k: 1e3, m: 1e6 }[parts[at + 1]] ?? 1));
  return (row) => {
    if (values[row] === null) return false;
    const value = decimals ? Number(values[row].toFixed(decimals)) : values[row];
    if (parts[5]) return value >= first && value <= last;
    return value === first ? !parts[1] || Boolean(parts[2]) : parts[1] === (value < first ? "<" : ">");
  };
}

/** Adds a column's filter to `parent`, and returns a function that gives its test of a row, if it is set. */
function addFilter(parent, column) {
  const { title, values, decimals } = column;
  const ariaLabel = `Filter by ${title}`;
  const choices = column.is_choice ? [...new Set(values)] : [];
  if (column.is_choice && choices.length <= MOST_CHOICES) {
    choices.sort((a, b) => (a === null) - (b === null) || compareText(a, b));
    const menu = add(parent, "select", { ariaLabel });
    menu.append(new Option("all"), ...choices.map((choice) => new Option(choice ?? "none")));
    return () => menu.selectedIndex > 0 && ((row) => values[row] === choices[menu.selectedIndex - 1]);
  }
  const box = add(parent, "input", {
    ariaLabel,
    size: 4,
    title: decimals === null ? "" : "As in 2, >=20, <1M or 2-3",
  });
  return () =>
    box.value.trim() && (decimals === null ? textTest([column], box.value) : numberTest(column, box.value));
}

/**
 * Adds a table to `parent`, and returns a function that marks rows.
 * A click on a row calls `pick(row, event)`, and a change of the filters calls `filtered(rows)`.
 * `shortcut` is a checkbox's { label, values }, which keeps the rows whose value is true.
 */
function showTable(parent, { columns, shortcut }, { pick, filtered } = {}) {
  const order = indices(columns[0].values.length);
  if (!order.length) {
    add(parent, "p", { textContent: "None." });
    return () => {};
  }
  const hidden = order.length < FEWEST_TO_FILTER || parent.classList.contains("unfiltered");
  const controls = add(parent, "div", { className: "controls", hidden });
  const search = add(controls, "input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const label = add(controls, "label", { hidden: !shortcut });
  const checkbox = add(label, "input", { type: "checkbox" });
  label.append(` ${shortcut?.label}`);
  const count = add(controls, "output");
  const scroller = add(parent, "div", { className: "scroll" });
  const head = add(add(scroller, "table"), "thead");
  const [headings, filters] = [add(head, "tr"), add(head, "tr", { hidden })];
  const body = add(head.parentNode, "tbody", { className: pick ? "pickable" : "" });
  const classOf = (column) => (column.decimals === null ? "" : "number");
  let [rows, chosen] = [[], new Set()];

  function mark(marked) {
    chosen = new Set(marked);
    [...body.rows].forEach((line, index) => line.classList.toggle("chosen", chosen.has(rows[index])));
  }

  function extend() {
    for (const row of rows.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
      const line = add(body, "tr", { onclick: (event) => pick?.(row, event) });
      for (const column of columns) {
        add(line, "td", { textContent: formatted(column, row), className: classOf(column) });
      }
    }
    mark(chosen);
  }

  const currentTests = columns.map((column) => addFilter(add(filters, "th", { className: classOf(column) }), column));
  currentTests.push(
    () =>
      search.value.trim() &&
      textTest(
        columns.filter(({ decimals }) => decimals === null),
        search.value,
      ),
    () => checkbox.checked && ((row) => shortcut.values[row]),
  );

  function refill() {
    const tests = currentTests.map((current) => current()).filter(Boolean);
    rows = order.filter((row) => tests.every((test) => test(row)));
    count.value = tests.length ? `${plain(rows.length)} of ${plain(order.length)}` : counted(order.length, "row");
    body.replaceChildren();
    scroller.scrollTop = 0;
    extend();
  }

  function sortBy(column, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    order.sort(byColumn(column, sign));
    refill();
  }

  for (const column of columns) {
    const heading = add(headings, "th", { className: classOf(column), onclick: () => sortBy(column, heading) });
    add(heading, "button", { textContent: column.title });
  }
  controls.oninput = filters.oninput = () => {
    refill();
    filtered?.(rows);
  };
  scroller.onscroll = () => scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight && extend();
  refill();
  return mark;
}
