// Cytobands and genes, and the track that shows them.

const BAND_HEIGHT = 15;
const GENE_LANES = 3;
const LANE_HEIGHT = 15;
// More genes than this in view are a smear.
const MOST_GENES_DRAWN = 120;
// Enough beside a gene to see where its segment ends.
const GENE_FLANK = data.gene_flank;

/** The columns `name left right` as objects, in order of their left edges. */
const landmarks = ({ name, left, size, colour }) =>
  name.map((_, index) => ({
    name: name[index],
    left: left[index],
    right: left[index] + size[index],
    colour: colour?.[index],
  }));
const [cytobands, genes] = [data.cytobands, data.genes].map(landmarks);
const within = (items, [left, right]) => items.filter((item) => item.left < right && item.right > left);

/** Names the first and last cytoband of a range, as in 9p21.3-p13.1. */
function cytobandsOf(range) {
  const names = within(cytobands, range).map(({ name }) => name);
  if (!names.length) return "";
  return contigs[contigIndex(range[0])].label + [...new Set([names[0], names.at(-1)])].join("-");
}

/** Lists the genes of a range, from the one that was asked for or else the one nearest to `position`. */
function genesOf(range, position, most = 6) {
  const distance = (gene) =>
    gene.name === markedGene?.name ? -1 : Math.max(gene.left - position, position - gene.right, 0);
  const found = within(genes, range).sort((a, b) => distance(a) - distance(b));
  const more = found.length > most ? ` and ${plain(found.length - most)} more` : "";
  return (
    found
      .slice(0, most)
      .map(({ name }) => name)
      .join(", ") + more
  );
}

function showGene(gene) {
  markedGene = gene;
  zoom(withFlanks(rangeOf(gene), GENE_FLANK));
}

/** Draws the genes in lanes up from `bottom`, and returns the box of each that found room. */
function drawGenes(pen, area, x, bottom) {
  const shown = within(genes, view);
  const marked = within(markedGene ? [markedGene] : [], view);
  const wanted = shown.length > MOST_GENES_DRAWN ? marked : [...new Set([...marked, ...shown])];
  if (shown.length > MOST_GENES_DRAWN) {
    pen.text(`${counted(shown.length, "gene")}: zoom in for their names`, area.right, bottom - 8, "right");
  }
  const boxes = [];
  for (const gene of wanted) {
    const [left, right] = rangeOf(gene).map((edge) => clamp(x(edge), area.left, area.right));
    const reach = Math.max(right, left + 2) + pen.measure(gene.name) + 8;
    const lanes = indices(GENE_LANES).map((lane) => bottom - (lane + 1) * LANE_HEIGHT);
    const y = lanes.find((lane) => !boxes.some((box) => box.top === lane && box.left < reach && box.right > left));
    if (y === undefined || (reach > pen.width && gene !== markedGene && left > area.left)) continue;
    const colour = gene === markedGene ? ACCENT : MUTED;
    pen.box(left, y + 5, Math.max(right - left, 2), 5, colour);
    pen.text(gene.name, Math.max(right, left + 2) + 3, y + 8, "left", colour);
    boxes.push({ gene, left, right: reach, top: y });
  }
  return boxes;
}

/** Keeps the cytobands and genes of the view drawn. A click zooms to one. */
function showLandmarks(canvas, margin) {
  if (!cytobands.length && !genes.length) return canvas.remove();
  const bandsTop = genes.length ? GENE_LANES * LANE_HEIGHT : 0;
  const height = bandsTop + (cytobands.length ? BAND_HEIGHT + 2 : 0);
  let area, boxes;
  followView(() => {
    const pen = penFor(canvas, height);
    area = { left: margin, right: pen.width - RIGHT_MARGIN, top: 0, bottom: height };
    const x = linear(...view, area.left, area.right);
    for (const band of within(cytobands, view)) {
      const [left, right] = rangeOf(band).map((edge) => clamp(x(edge), area.left, area.right));
      pen.box(left, bandsTop + 1, right - left, BAND_HEIGHT - 1, band.colour);
      const ink = parseInt(band.colour.slice(3, 5), 16) < 140 ? "#fff" : INK;
      if (pen.measure(band.name) + 4 < right - left)
        pen.text(band.name, (left + right) / 2, bandsTop + BAND_HEIGHT / 2 + 1, "center", ink);
    }
    boxes = drawGenes(pen, area, x, bandsTop);
  });
  const positionAt = (x) => linear(area.left, area.right, ...view)(x);
  const bandAt = (x, y) =>
    y >= bandsTop && x >= area.left && x < area.right ? within(cytobands, [positionAt(x), positionAt(x)])[0] : null;
  const geneAt = (x, y) =>
    boxes.find((box) => x >= box.left && x < box.right && y >= box.top && y < box.top + LANE_HEIGHT)?.gene;
  explainOnHover(canvas, (x, y) => {
    const [band, gene] = [bandAt(x, y), geneAt(x, y)];
    return band ? cytobandsOf(rangeOf(band)) : gene && `${gene.name}\n${rangeName(rangeOf(gene))}`;
  });
  makeZoomable(canvas, () => area, {
    click(x, y) {
      const [band, gene] = [bandAt(x, y), geneAt(x, y)];
      if (band) zoom(rangeOf(band));
      else if (gene) showGene(gene);
    },
  });
}
