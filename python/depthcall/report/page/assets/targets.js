// The targets of an exome or a panel: one gene exon by exon, and their quality.

const MOST_EXONS = 400;
// A view of fewer targets than this shows their whole gene.
const FEWEST_EXONS = 12;
const EXONS_HEIGHT = 250;

const { targets } = data;
const targetMiddle = (index) => targets.left[index] + targets.size[index] / 2;
const targetsIn = (range) =>
  range.map((edge, side) =>
    bisect(targets.left.length, (index) => targets.left[index] + (side ? 0 : targets.size[index] - 1) >= edge),
  );

const targetGenes = data.target_genes.ranges.map(([left, right], row) => ({
  name: data.target_genes.columns[0].values[row],
  left,
  right,
}));

/** The first and last target to draw, and their title: those of a gene, or those in view if they fill a picture. */
function exonsToDraw() {
  const ofGene = (gene) => [...targetsIn(rangeOf(gene)), gene.name];
  const fits = ([first, last]) => last > first && last - first <= MOST_EXONS;
  const [inView, genesInView] = [targetsIn(view), within(targetGenes, view)];
  const choices = [
    markedGene?.left >= view[0] && markedGene.right <= view[1] && ofGene(markedGene),
    inView[1] - inView[0] < FEWEST_EXONS && genesInView.length === 1 && ofGene(genesInView[0]),
    [...inView, rangeName(view)],
  ];
  return choices.find((choice) => choice && fits(choice)) ?? ofGene(targetGenes[targets.first_shown]);
}

function drawExons(canvas) {
  const [first, last, title] = exonsToDraw();
  const shown = indices(Math.min(last - first, MOST_EXONS)).map((index) => first + index);
  const part = shown.length < last - first ? `the first ${shown.length} of ` : "";
  byId("exons-name").textContent = `${title} · ${part}${counted(last - first, "target")}`;
  const pen = penFor(canvas, EXONS_HEIGHT);
  const area = { left: PROFILE_MARGIN, right: pen.width - RIGHT_MARGIN, top: 10, bottom: EXONS_HEIGHT - 40 };
  const ratios = shown
    .filter((index) => targets.is_callable[index])
    .map((index) => targets.log2_ratio[index])
    .filter(isKnown);
  const [low, high] = [Math.max(Math.min(-1.3, ...ratios), -3) - 0.2, Math.max(0.9, ...ratios) + 0.2];
  const x = linear(first, first + shown.length, area.left, area.right);
  const y = (ratio) => linear(low, high, area.bottom, area.top)(clamp(ratio, low + 0.08, high));
  const step = x(1) - x(0);
  for (const index of shown) {
    const [top, bottom] = [targets.normal_high, targets.normal_low].map((bound) => y(bound[index]));
    pen.box(x(index) + 0.08 * step, top, 0.84 * step, bottom - top, targets.spread_colour);
  }
  drawScale(pen, area, ticks(low + 0.08, high, 8), y, "log2 ratio");
  for (const number of ticks(1, shown.length, (area.right - area.left) / 32, 1))
    pen.text(number, x(first + number - 0.5), area.bottom + 11);
  pen.text("Target, in the order of the genome", (area.left + area.right) / 2, area.bottom + 29);
  const radius = clamp(step / 3, 1.5, 4.5);
  for (const index of shown) {
    const [call, middle, height] = [
      callAt(profile.calls, targetMiddle(index)),
      x(index + 0.5),
      y(targets.log2_ratio[index]),
    ];
    if (!targets.is_callable[index]) {
      pen.text("×", middle, isKnown(height) ? height : area.bottom - 6, "center", INK);
      continue;
    }
    if (call)
      pen.rule(
        x(index),
        y(call.log2_ratio),
        x(index + 1),
        y(call.log2_ratio),
        call.state.is_filtered ? FILTERED : INK,
        1.5,
      );
    pen.dot(middle, height, radius + 0.8, INK);
    pen.dot(middle, height, radius, call ? colourOf(call.state) : NO_CALL);
  }
  return (offset) => shown[Math.floor((offset - area.left) / step)];
}

function describeTarget(index) {
  if (index === undefined) return null;
  const [ratio, low, high] = ["log2_ratio", "normal_low", "normal_high"].map((name) => targets[name][index]);
  const normals = isKnown(low) ? `, normals ${low.toFixed(2)} to ${high.toFixed(2)}` : "";
  return [
    targets.name[index],
    `${plain(targets.reads[index])} reads, ${plain(targets.expected[index])} expected`,
    isKnown(ratio) && `log2 ratio ${ratio.toFixed(2)}${normals}`,
    targets.is_callable[index]
      ? describeCall(callAt(profile.calls, targetMiddle(index)), targetMiddle(index))
      : "too poor to call",
  ]
    .filter(Boolean)
    .join("\n");
}

let targetAt;
followView(() => (targetAt = drawExons(byId("exons"))));
explainOnHover(byId("exons"), (x) => describeTarget(targetAt(x)));
showCharts(byId("target-charts"), () => data.target_charts);
const markGene = showTable(byId("target-genes"), data.target_genes, {
  pick(row) {
    markGene([row]);
    showGene(targetGenes[row]);
    byId("exons").scrollIntoView({ block: "nearest" });
  },
});
showTable(byId("poor-targets"), data.poor_targets, {
  pick(row) {
    markedGene = null;
    zoom(withFlanks(data.poor_targets.ranges[row]));
    byId("exons").scrollIntoView({ block: "nearest" });
  },
});
