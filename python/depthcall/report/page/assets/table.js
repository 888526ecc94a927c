// A sortable table. Rows are added as the reader scrolls, so that its length costs nothing.

const ROWS_AT_ONCE = 100;
const FEWEST_TO_FILTER = 12;
const compareText = new Intl.Collator("en", { numeric: true }).compare;

function formatted({ values, decimals }, row) {
  if (values[row] === null || decimals === null) return values[row] ?? "";
  return decimals ? values[row].toFixed(decimals) : plain(values[row]);
}

/** Adds a table to `parent`, and returns a function that marks a row. A click on a row calls `pick(row)`. */
function showTable(parent, table, pick) {
  const columns = Object.values(table);
  const order = indices(columns[0].values.length);
  if (!order.length) return void add(parent, "p", { textContent: "None." });
  const hidden = order.length < FEWEST_TO_FILTER;
  const filter = add(parent, "input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", hidden });
  const scroller = add(parent, "div", { className: "scroll" });
  const element = add(scroller, "table");
  const headings = add(add(element, "thead"), "tr");
  const body = add(element, "tbody", { className: pick ? "pickable" : "" });
  const classOf = (column) => (column.decimals === null ? "" : "number");
  let rows, chosen;

  function mark(row) {
    chosen = row;
    [...body.rows].forEach((line, index) => line.classList.toggle("chosen", rows[index] === chosen));
  }

  function extend() {
    for (const row of rows.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE)) {
      const line = add(body, "tr", { onclick: () => pick?.(row) });
      for (const column of columns) {
        add(line, "td", { textContent: formatted(column, row), className: classOf(column) });
      }
    }
    mark(chosen);
  }

  function refill() {
    const sought = filter.value.trim().toLowerCase();
    const texts = columns.filter((column) => column.decimals === null);
    rows = order.filter((row) => !sought || texts.some(({ values }) => values[row]?.toLowerCase().includes(sought)));
    body.replaceChildren();
    scroller.scrollTop = 0;
    extend();
  }

  function sortBy({ values, decimals }, heading) {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of headings.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const compare = decimals === null ? compareText : (a, b) => a - b;
    // Blanks come last in both directions.
    order.sort((a, b) => (values[a] === null) - (values[b] === null) || sign * compare(values[a], values[b]));
    refill();
  }

  for (const column of columns) {
    const heading = add(headings, "th", { className: classOf(column), onclick: () => sortBy(column, heading) });
    add(heading, "button", { textContent: column.title });
  }
  filter.oninput = refill;
  scroller.onscroll = () => scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight && extend();
  refill();
  return mark;
}
