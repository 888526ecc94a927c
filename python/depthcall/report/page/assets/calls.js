// The segments of many cells, clones or samples, as packing.py lays them out, and what is said of one.
// A call is { left, right, state } and its details. A state has the copy numbers, the filter and the shades.

const colourOf = (state) => colouring.colours[state.shades[colouring.name]];
const isKnown = (value) => value !== null && value !== undefined && !Number.isNaN(value);

class Calls {
  constructor({ edges, counts, gap, right, state, states, details }) {
    Object.assign(this, { edges, state, states, details, firsts: [0] });
    for (const count of counts) this.firsts.push(this.firsts.at(-1) + count);
    this.right = right;
    this.left = gap;
    counts.forEach((_, row) => {
      for (let index = this.firsts[row] + 1; index < this.firsts[row + 1]; index++) gap[index] += right[index - 1];
    });
  }

  /** Calls `visit(left, right, state, index)` for each segment of a row. The first three are indices. */
  each(row, visit) {
    for (let index = this.firsts[row]; index < this.firsts[row + 1]; index++) {
      visit(this.left[index], this.right[index], this.state[index], index);
    }
  }

  of(row) {
    const calls = [];
    this.each(row, (left, right, state, index) => {
      const call = { left: this.edges[left], right: this.edges[right], state: this.states[state] };
      for (const name in this.details) call[name] = this.details[name][index];
      calls.push(call);
    });
    return calls;
  }

  /** The median call of the rows, wherever half of them have one. */
  pooled(rows) {
    const changes = [];
    const stride = 2 * this.states.length;
    for (const row of rows) {
      this.each(row, (left, right, state) => changes.push(left * stride + 2 * state + 1, right * stride + 2 * state));
    }
    const [calls, counts] = [[], new Map()];
    let [edge, total] = [0, 0];
    for (const change of Float64Array.from(changes).sort()) {
      const next = Math.floor(change / stride);
      if (next > edge && 2 * total >= rows.length) {
        const [state, last] = [this.#median(counts, total), calls.at(-1)];
        if (last?.state === state && last.right === this.edges[edge]) last.right = this.edges[next];
        else calls.push({ left: this.edges[edge], right: this.edges[next], state });
      }
      const [state, step] = [this.states[(change % stride) >> 1], change % 2 ? 1 : -1];
      const count = (counts.get(state) ?? 0) + step;
      if (count) counts.set(state, count);
      else counts.delete(state);
      [edge, total] = [next, total + step];
    }
    return calls;
  }

  /** The commonest state among those of the median copy number. */
  #median(counts, total) {
    const sorted = [...counts].sort((a, b) => a[0].copy_number - b[0].copy_number || b[1] - a[1]);
    let passed = 0;
    const [{ copy_number }] = sorted.find(([, count]) => 2 * (passed += count) >= total);
    return sorted.find(([state]) => state.copy_number === copy_number)[0];
  }
}

function callAt(calls, position) {
  const call = calls[bisect(calls.length, (index) => calls[index].right > position)];
  return call?.left <= position ? call : undefined;
}

/** The lines of a tooltip. The details of a copy number are stored as differences from it. */
function describeCall(call, position) {
  const place = `${locus(position)} ${cytobandsOf([position, position + 1])}`.trim();
  if (!call) return `${place}\nno call`;
  const { state } = call;
  const copies = state.copy_number;
  const listed = (...parts) => parts.filter(Boolean).join(", ");
  const lines = [
    place,
    listed(
      `copy number ${copies}`,
      call.high > call.low && `95% interval ${copies + call.low} to ${copies + call.high}`,
      isKnown(state.a_copy_number)
        ? `A ${state.a_copy_number} and B ${state.b_copy_number}`
        : isKnown(state.minor_copy_number) && `major ${state.major_copy_number} and minor ${state.minor_copy_number}`,
    ),
    listed(
      isKnown(call.measured) && `measured ${(copies + call.measured).toFixed(2)}`,
      isKnown(call.log2_ratio) && `log2 ratio ${call.log2_ratio.toFixed(3)}`,
      isKnown(call.allele_fraction) && `minor allele fraction ${call.allele_fraction.toFixed(2)}`,
    ),
    listed(
      isKnown(call.confidence) && `confidence ${call.confidence}`,
      isKnown(call.event_confidence) && `event confidence ${call.event_confidence}`,
    ),
    listed(
      state.is_subclonal && "subclonal",
      isKnown(call.subclonal_fraction) && `in ${percent(call.subclonal_fraction)} of tumour cells`,
      state.is_filtered && `filtered: ${state.filter}`,
    ),
    listed(
      `${bases(basesIn(rangeOf(call)))} long`,
      cytobandsOf(rangeOf(call)),
      call.targets && counted(call.targets, "target"),
    ),
    genesOf(rangeOf(call), position),
  ];
  return lines.filter(Boolean).join("\n");
}
