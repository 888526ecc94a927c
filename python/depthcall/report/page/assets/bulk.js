// The report of a bulk sample.

const MOST_PANELS = 48;

const solutionCalls = new Calls(data.profile.calls);
let profile;

/** Puts the dots and calls on the scale of a solution, and in the unit that the menu says. */
function fitSolution(index) {
  const { zero, spacing } = data.fits[index];
  const calls = solutionCalls.of(index);
  const isLog2 = byId("unit").value === "log2";
  const { x, ratio, copies } = data.profile;
  const used = data.fits[data.used];
  // The normal cells' share of the depth follows their own copies, which `zero` takes to be two.
  const rescaled = (value, dot) =>
    (value * used.spacing + ((callAt(calls, x[dot])?.state.baseline ?? 0) / 2) * (used.zero - zero)) / spacing;
  const y = isLog2 ? ratio : index === data.used ? copies : copies.map(rescaled);
  profile = {
    index,
    calls,
    x,
    y,
    isLog2,
    depth: { zero, spacing },
    alleles: data.alleles,
    mostDots: isLog2 ? data.most_log2_dots : null,
  };
  byId("other-solution").hidden = index === data.used;
  byId("other-solution-text").textContent = data.fits[index].warning;
}

function reveal(range) {
  zoom(range);
  byId("profile").scrollIntoView({ block: "nearest" });
}

/** Adds a panel for each chromosome, and returns the function that draws them again. */
function showChromosomes() {
  // A contig under a thousandth of the genome is no chromosome, unless all are.
  const longest = longestContigs(MOST_PANELS);
  const large = longest.filter(({ left, right }) => 1000 * (right - left) > GENOME[1]);
  const shown = large.length ? large : longest;
  if (shown.length < contigs.length) {
    byId("each-note").textContent = `The longest ${shown.length} of ${plain(contigs.length)} contigs.`;
  }
  const canvases = shown.map((contig) => {
    const panel = add(byId("chromosomes"), "div", { onclick: () => reveal(rangeOf(contig)) });
    panel.style.cursor = "zoom-in";
    add(panel, "h3", { textContent: contig.name });
    return add(panel, "canvas", { role: "img", ariaLabel: contig.name });
  });
  const draw = () => {
    // On one scale of log2, so that the noise of a flat chromosome does not fill its panel.
    const options = { height: 160, limits: profile.isLog2 ? limitsOf(profile, GENOME) : null };
    const small = { ...profile, depth: null, mostDots: profile.mostDots && profile.mostDots / 8 };
    shown.forEach((contig, index) => drawProfile(canvases[index], small, rangeOf(contig), options));
  };
  keepDrawn(draw);
  return draw;
}

function showSolution(index) {
  fitSolution(index);
  markSolution([index]);
  redraw();
  redrawCharts();
  redrawChromosomes();
}

byId("unit").value = data.is_log2 ? "log2" : "copies";
fitSolution(data.used);
showLineKey(solutionCalls.states);
showLandmarks(byId("landmarks"), PROFILE_MARGIN);
showProfile(
  byId("profile"),
  () => profile,
  () => ({ height: data.alleles ? 280 : 340 }),
);
if (data.alleles)
  showProfile(
    byId("alleles"),
    () => profile,
    () => ({ height: 170 }),
    drawAlleles,
  );

const solutionName = (row) => `Solution ${data.solutions.columns[0].values[row]}`;
const redrawCharts = showCharts(byId("charts"), () => [...data.fits[profile.index].charts, ...data.charts], {
  name: solutionName,
  pick: showSolution,
});
const markSolution = showTable(byId("solutions"), data.solutions, { pick: showSolution });
markSolution([data.used]);
const markEvent = showTable(byId("events"), data.events, {
  pick(row) {
    markEvent([row]);
    reveal(withFlanks(data.events.ranges[row]));
  },
});
if (contigs.length === 1) byId("each").remove();
const redrawChromosomes = contigs.length > 1 ? showChromosomes() : () => {};
byId("unit").onchange = () => showSolution(profile.index);
byId("used-solution").onclick = () => showSolution(data.used);
byId("colouring").addEventListener("change", redrawChromosomes);
