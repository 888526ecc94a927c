// The report of a bulk sample.

const MOST_PANELS = 48;

function reveal(range) {
  zoom(range);
  byId("profile").scrollIntoView({ block: "nearest" });
}

/** Shows an event with as much again on each side, within its contig. */
function revealEvent(row) {
  const [left, right] = data.event_ranges[row];
  const contig = contigs[contigIndex(left)];
  markEvent(row);
  reveal([2 * left - right, 2 * right - left].map((edge) => clamp(edge, ...rangeOf(contig))));
}

function showChromosomes() {
  // A contig under a thousandth of the genome is no chromosome, unless all are.
  const longest = longestContigs(MOST_PANELS);
  const large = longest.filter(({ left, right }) => 1000 * (right - left) > GENOME[1]);
  const shown = large.length ? large : longest;
  if (shown.length < contigs.length) {
    byId("each-note").textContent = `The longest ${shown.length} of ${plain(contigs.length)} contigs.`;
  }
  const withoutDepth = { ...data.profile, depth: null };
  const canvases = shown.map((contig) => {
    const panel = add(byId("chromosomes"), "div", { onclick: () => reveal(rangeOf(contig)) });
    panel.style.cursor = "zoom-in";
    add(panel, "h3", { textContent: contig.name });
    return add(panel, "canvas", { role: "img", ariaLabel: contig.name });
  });
  keepDrawn(() =>
    shown.forEach((contig, index) => drawProfile(canvases[index], withoutDepth, rangeOf(contig), { height: 160 })),
  );
}

showProfile(byId("profile"), () => data.profile, () => ({ height: 340 }));
showCharts();
add(byId("solutions"), "h3", { textContent: "Solutions" });
showTable(byId("solutions"), data.solutions);
const markEvent = showTable(byId("events"), data.events, revealEvent);
if (contigs.length > 1) showChromosomes();
else byId("each").remove();
