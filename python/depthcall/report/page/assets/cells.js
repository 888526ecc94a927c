// The report of single cells: ties the heatmap, the profile, the charts and the tables to the selected cells.

const cloneCalls = new Calls(data.clones.calls);
const clones = data.clones.profiles.map((clone, index) => ({ ...clone, calls: cloneCalls.of(index) }));
const membersOf = (number) => indices(names.length).filter((row) => data.clone_of[row] === number);

/** The mean of the cells' dots, weighted by their reads. Dots are stored as the root of the copy number. */
function meanDots(cells) {
  const count = data.dots.x.length;
  const [sums, weights] = [new Float64Array(count), new Float64Array(count)];
  for (const cell of cells) {
    data.dots.roots.subarray(cell * count, (cell + 1) * count).forEach((root, dot) => {
      if (Number.isNaN(root)) return;
      sums[dot] += data.reads[cell] * root ** 2;
      weights[dot] += data.reads[cell];
    });
  }
  return sums.map((sum, dot) => sum / weights[dot]);
}

/** The profile of the selection: one cell's, a clone's calls on its pooled reads, or the cells' median. */
function selectedProfile() {
  const cells = rows.selected;
  const count = counted(cells.length, "cell");
  if (cells.length === 1) {
    return {
      title: names[cells[0]],
      facts: factsOf(cells[0]),
      calls: rowCalls.of(cells[0]),
      x: data.dots.x,
      y: meanDots(cells),
    };
  }
  const clone = clones.find(
    ({ number, size }) => size === cells.length && cells.every((cell) => data.clone_of[cell] === number),
  );
  if (clone) return { ...clone, facts: "Calls on the pooled reads" };
  const title = rows.title ? `${rows.title} · ${count}` : count;
  return {
    title,
    facts: "The median of the cells' calls, over their pooled reads",
    calls: rowCalls.pooled(cells),
    x: data.dots.x,
    y: meanDots(cells),
  };
}

let profile = { calls: [], x: [], y: [] };
const revealProfile = () => byId("profile").scrollIntoView({ block: "nearest" });

function selectAndReveal(cells, title) {
  select(cells, null, title);
  revealProfile();
}

/** A bar for each sample, divided among its clones. */
function showShares() {
  for (const { sample, parts } of data.shares) {
    add(byId("shares"), "span", { textContent: sample });
    const bar = add(byId("shares"), "div");
    for (const { clone, colour, cells, share } of parts) {
      const name = `Clone ${clone}`;
      const part = add(bar, "button", {
        textContent: clone,
        title: `${name}: ${counted(cells, "cell")}, ${percent(share)}`,
      });
      Object.assign(part.style, { background: colour, width: `${100 * share}%` });
      part.onclick = () =>
        selectAndReveal(
          membersOf(clone).filter((cell) => data.sample_of[cell] === sample),
          `${name} in ${sample}`,
        );
    }
  }
}

function showClones() {
  // The clones share one scale, so that they can be compared by eye.
  let limits;
  followView(() => (limits = clones.map((clone) => limitsOf(clone, view)).sort((a, b) => b[1] - a[1])[0]));
  for (const clone of clones) {
    addSwatch(add(byId("clones"), "h3"), clone.title, clone.colour);
    const canvas = add(byId("clones"), "canvas", { role: "img", ariaLabel: clone.title });
    showProfile(
      canvas,
      () => clone,
      () => ({ height: 155, limits }),
    );
  }
}

showLandmarks(byId("landmarks"), HEATMAP_MARGIN);
showHeatmap(byId("heatmap"));
showLineKey(rowCalls.states);
const redrawProfile = showProfile(
  byId("profile"),
  () => profile,
  () => ({ height: 210, margin: HEATMAP_MARGIN }),
);
selectionListeners.push(() => {
  profile = selectedProfile();
  byId("profile-name").textContent = profile.title;
  byId("profile-facts").textContent = profile.facts;
  redrawProfile();
});
showRowTable(revealProfile);
showCharts(byId("charts"), () => data.charts, {
  name: (cell) => names[cell],
  pick: (cell) => selectAndReveal([cell]),
});
select([0]);
if (clones.length) showClones();
if (byId("shares")) showShares();
if (byId("differences")) {
  const mark = showTable(byId("differences"), data.differences, {
    pick(row) {
      mark([row]);
      zoom(withFlanks(data.differences.ranges[row]));
      byId("heatmap").scrollIntoView({ block: "nearest" });
    },
  });
}
