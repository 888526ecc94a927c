// The bar at the top: where to look, and what the colours say.

const MOST_LISTED = 200;
const MOST_SUGGESTED = 12;
const ZOOM_STEP = 3;

const bare = (name) => name.toLowerCase().replace(/^chr/, "");
const contigNamed = (name) =>
  contigs.find((contig) => contig.name === name) ?? contigs.find((contig) => bare(contig.name) === bare(name));
const geneNamed = (name) =>
  genes.find((gene) => gene.name === name) ?? genes.find((gene) => gene.name.toLowerCase() === name.toLowerCase());

/** The range of a place such as chr1:1,000-2,000, chr1:1500 or 1:20-30Mb, counted from 1. */
function locusRange(text) {
  const parts = /^(.+):\s*([\d,.]+)\s*([km]?)b?(?:\s*[-–]\s*([\d,.]+)\s*([km]?)b?)?$/i.exec(text);
  const contig = parts && contigNamed(parts[1].trim());
  if (!contig) return null;
  const base = (digits, unit) => Number(digits.replaceAll(",", "")) * { "": 1, k: 1e3, m: 1e6 }[unit.toLowerCase()];
  const first = base(parts[2], parts[3] || (parts[5] ?? ""));
  const [last, flank] = parts[4] ? [base(parts[4], parts[5]), 0] : [first, GENE_FLANK];
  const range = [positionAfter(contig, first - 1) - flank, positionAfter(contig, last) + flank];
  const [left, right] = range.map((edge) => clamp(edge, ...rangeOf(contig)));
  return left < right ? [left, right] : null;
}

/** The range of an arm, a cytoband or several, as in 9p, 9p21 and 9p21.3-p13.1. */
function cytobandRange(text) {
  const parts = /^(.+?)([pq][\d.]*)(?:[-–]([pq][\d.]*))?$/i.exec(text);
  const contig = parts && contigNamed(parts[1]);
  if (!contig) return null;
  const names = parts
    .slice(2)
    .filter(Boolean)
    .map((name) => name.toLowerCase());
  const found = names.map((name) => within(cytobands, rangeOf(contig)).filter((band) => band.name.startsWith(name)));
  const edges = found.flat().flatMap(rangeOf);
  return found.every((bands) => bands.length) ? [Math.min(...edges), Math.max(...edges)] : null;
}

function goTo(text) {
  const [contig, gene] = [contigNamed(text), geneNamed(text)];
  if (gene && !contig) return showGene(gene);
  const range = text ? (contig ? rangeOf(contig) : (locusRange(text) ?? cytobandRange(text))) : GENOME;
  if (range) return zoom(range);
  byId("not-found").value =
    `Nothing here is called that.${genes.length ? "" : " For genes, give depthcall --genes."}`;
}

/** What holds the view: its contig, or the genome once the view fills or leaves that. */
function surroundings() {
  const contig = contigs[contigIndex(view[0])];
  return view[1] <= contig.right && view[1] - view[0] < contig.right - contig.left ? rangeOf(contig) : GENOME;
}

/** Moves by `shift` widths of the view, and widens it by `factor`. */
function move(shift, factor) {
  const [first, last] = surroundings();
  const width = Math.min(factor * (view[1] - view[0]), last - first);
  const left = clamp((view[0] + view[1] - width) / 2 + shift * width, first, last - width);
  zoom([left, left + width]);
}

followView(() => {
  const shown = contigsIn(view);
  const isWhole = view[1] - view[0] === GENOME[1];
  byId("locus").value = isWhole && shown.length > 1 ? "" : rangeName(view);
  byId("not-found").value = "";
  byId("contig").value = isWhole || shown.length > 1 ? "all" : shown[0].left;
  for (const id of ["reset", "zoom-out", "pan-left", "pan-right"]) byId(id).disabled = isWhole;
  byId("key").replaceChildren();
  for (const [label, colour] of colouring.key) addSwatch(byId("key"), label, colour);
});

byId("contig").append(
  ...(contigs.length > 1 ? longestContigs(MOST_LISTED) : []).map(({ name, left }) => new Option(name, left)),
);
byId("contig").onchange = ({ target: { value } }) =>
  zoom(value === "all" ? GENOME : rangeOf(contigs[contigIndex(Number(value))]));
byId("locus").onfocus = ({ target }) => target.select();
byId("locus").onkeydown = ({ key, target }) => void (key === "Enter" && goTo(target.value.trim()));
byId("locus").oninput = ({ inputType, target }) => {
  // A suggestion that is picked is not typed.
  if ((inputType ?? "insertReplacementText") === "insertReplacementText") return goTo(target.value);
  const typed = target.value.trim().toLowerCase();
  const names = typed ? genes.map(({ name }) => name).filter((name) => name.toLowerCase().startsWith(typed)) : [];
  byId("suggestions").replaceChildren(
    ...names
      .sort()
      .slice(0, MOST_SUGGESTED)
      .map((name) => new Option(name)),
  );
};
byId("reset").onclick = () => zoom(GENOME);
byId("zoom-in").onclick = () => move(0, 1 / ZOOM_STEP);
byId("zoom-out").onclick = () => move(0, ZOOM_STEP);
byId("pan-left").onclick = () => move(-0.5, 1);
byId("pan-right").onclick = () => move(0.5, 1);

byId("colouring").append(...data.colourings.map(({ title, name }) => new Option(title, name)));
byId("colouring").onchange = ({ target }) => {
  colouring = data.colourings[target.selectedIndex];
  redraw();
};
