// The tracks of a chart. Each function gives one, or nothing if there are no data for it.

const GENE_ROWS = 3;
const GENE_ROW_HEIGHT = 26;
const MAX_GENES_NAMED = 150;

const segmentsIn = (sample, view) =>
  sample.segments.filter(({ left, right }) => left < view.right && right > view.left);

// The range holds every segment and nearly every probe, by the rules of Python's plot/scales.py.
function shownRange(values, segments) {
  const stride = Math.floor(values.length / AXES.most_values) + 1;
  const ordered = values.filter((value, at) => at % stride === 0 && !isNaN(value)).sort();
  const skipped = Math.floor(ordered.length * AXES.tail);
  let low = Math.min(ordered[skipped] ?? 0, -AXES.least_reach);
  let high = Math.max(ordered.at(-1 - skipped) ?? 0, AXES.least_reach);
  for (const { log2 } of segments) [low, high] = [Math.min(low, log2), Math.max(high, log2)];
  [low, high] = [Math.max(low, AXES.lowest), Math.min(high, AXES.highest)];
  return [low - AXES.margin * (high - low), high + AXES.margin * (high - low)];
}

function levelTrack(sample, view, height) {
  const [probes, segments] = [pointsIn(sample.probes, view), segmentsIn(sample, view)];
  const draw = (panel) => {
    panel.scale(...shownRange(probes.y, segments), "log₂ ratio");
    const limits = [panel.low, panel.high].map((limit) => limit.toFixed(2));
    panel.chart.canvas.ariaDescription = `log₂ ratios from ${limits.join(" to ")}`;
    panel.rule(0);
    drawPoints(panel, probes);
    const { flags, rival_shift, shift } = sample.row;
    if (flags.includes("doubtful baseline")) panel.rule(rival_shift - shift, COLORS.highlight);
    drawSegments(panel, segments);
  };
  const describe = (panel, ...pointer) => describePoint(panel, probes, "log₂ ratio", ...pointer);
  return { height, draw, describe };
}

// A call too short for a line is a dot. Of several on one pixel, one is drawn.
function drawSegments(panel, segments) {
  const radius = clamp(6 * segments.length ** -0.16, 1, 3);
  const dotted = new Set();
  for (const segment of segments) {
    const { log2, state } = segment;
    const [start, end] = panel.chart.pixelsOf(segment);
    const pixel = Math.round(start) * 4096 + Math.round(panel.down(log2));
    if (end - start > 3 && log2 > panel.low && log2 < panel.high) {
      panel.line(COLORS.dark[state], segment, log2, state === "neutral" ? 1.5 : 3);
    } else if (state !== "neutral" && !dotted.has(pixel)) {
      dotted.add(pixel);
      panel.dot(COLORS.dark[state], panel.chart.xAt((start + end) / 2), log2, radius);
    }
  }
}

function alleleTrack(sample, view) {
  if (!sample.alleles) return null;
  const sites = pointsIn(sample.alleles, view);
  const draw = (panel) => {
    panel.scale(-0.05, 1.05, "allele fraction", [0, 0.5, 1]);
    drawPoints(panel, sites);
    for (const segment of segmentsIn(sample, view).filter(({ baf }) => baf != null)) {
      const color = COLORS.allele_colors[segment.loh ? "loh" : "total"];
      for (const fraction of [segment.baf, 1 - segment.baf]) panel.line(color, segment, fraction, 2);
    }
  };
  const describe = (panel, ...pointer) => describePoint(panel, sites, "allele fraction", ...pointer);
  // With a pixel for each stored step, the crowd of sites shows no stripes.
  return { height: Math.round(1.1 * ENCODING.share_steps), draw, describe };
}

// The total lies a little above its number and the minor allele's a little below, so that both show.
function copyTrack(sample, view) {
  if (!sample.segments.some((segment) => segment.copy_number != null)) return null;
  const segments = segmentsIn(sample, view);
  const highest = segments.reduce((most, segment) => Math.max(most, segment.copy_number ?? 0), 0);
  const top = clamp(Math.ceil(highest), ...AXES.copies_shown);
  const draw = (panel) => {
    const ticks = roundTicks(0, top, 5);
    panel.scale(-0.1 * top, 1.1 * top, "copies", ticks);
    for (const tick of ticks) panel.rule(tick, COLORS.bars);
    for (const [name, column, side] of [["total", "copy_number", 1], ["minor", "minor_copy_number", -1]]) {
      for (const segment of segments.filter((one) => one[column] != null)) {
        const [color, [start, end]] = [COLORS.allele_colors[name], panel.chart.pixelsOf(segment)];
        if (segment[column] > top) panel.dot(color, panel.chart.xAt((start + end) / 2), Infinity);
        else panel.line(color, segment, segment[column] + 0.02 * side * top, 3);
      }
    }
  };
  return { height: 90, draw };
}

// Gains point up and losses down. Where probes share a column, the highest probability shows.
function probabilityTrack({ probes }, view) {
  if (!probes.probabilities) return null;
  const { x, first } = pointsIn(probes, view);
  const draw = (panel) => {
    const { chart } = panel;
    panel.scale(-1.05, 1.05, "probability", [-0.6, 0.6], (side) => (side > 0 ? "gain" : "loss"));
    for (const [state, sign] of [["gain", 1], ["loss", -1]]) {
      const highest = new Uint8Array(chart.width + 1);
      for (let at = 0; at < x.length; at++) {
        const column = Math.round(chart.across(x[at]) - MARGIN.left);
        highest[column] = Math.max(highest[column], probes.probabilities[state][first + at]);
      }
      highest.forEach((stored, column) => {
        const length = panel.down((sign * stored) / ENCODING.share_steps) - panel.down(0);
        chart.box(COLORS.colors[state], MARGIN.left + column - 1, panel.down(0), 2, length);
      });
    }
    panel.rule(0);
  };
  return { height: 64, draw };
}

// Names as many genes as fit: the wanted one, then those in the shortest calls, then the longest genes.
// Among hundreds it names only the first two kinds, for any others would be an arbitrary choice.
function geneTrack(sample, view, wanted) {
  if (!GENES.length) return null;
  const genes = genesIn(view);
  const rank = new Map(genes.map((gene) => [gene, gene.name === wanted ? 0 : Number.MAX_VALUE]));
  for (const call of sample.calls.filter((one) => overlap(one, view) > 0)) {
    for (const gene of genesIn(call).filter((one) => rank.has(one))) {
      rank.set(gene, Math.min(rank.get(gene), call.right - call.left));
    }
  }
  const ranked = genes
    .filter((gene) => genes.length <= MAX_GENES_NAMED || rank.get(gene) < (view.right - view.left) / 20)
    .sort((a, b) => rank.get(a) - rank.get(b) || b.right - b.left - (a.right - a.left));
  const draw = (panel) => {
    panel.scale(0, 1, "genes", []);
    const named = drawNamedGenes(panel, ranked.slice(0, MAX_GENES_NAMED), wanted);
    for (const gene of genes) if (!named.has(gene)) panel.line(COLORS.rule, gene, 0.95, 7);
    const names = [...named].map((gene) => gene.name);
    panel.chart.canvas.ariaLabel = `The region, with the genes ${names.join(", ")}`;
  };
  const describe = ({ chart }, pixel) => {
    const near = genesIn({ ...view, left: chart.xAt(pixel - 2), right: chart.xAt(pixel + 2) });
    return near.slice(0, 12).map((gene) => gene.name).join(", ") + (near.length > 12 ? ", …" : "");
  };
  return { height: 14 + GENE_ROWS * GENE_ROW_HEIGHT, draw, describe };
}

// Puts each gene in the first row that has room, and returns those that found one.
function drawNamedGenes({ chart, top }, genes, wanted) {
  const rows = Array.from({ length: GENE_ROWS }, () => []);
  const named = new Set();
  chart.pen.save();
  for (const gene of genes) {
    chart.pen.font = `italic ${gene.name === wanted ? "bold" : ""} 11px system-ui, sans-serif`;
    const text = { "+": `${gene.name} →`, "-": `← ${gene.name}` }[gene.strand] ?? gene.name;
    const [[start, end], halfWidth] = [chart.pixelsOf(gene), chart.pen.measureText(text).width / 2 + 3];
    const middle = clamp((start + end) / 2, MARGIN.left + halfWidth, MARGIN.left + chart.width - halfWidth);
    const [left, right] = [Math.min(start, middle - halfWidth), Math.max(end, middle + halfWidth)];
    const row = rows.findIndex((taken) => taken.every(([from, to]) => to < left || right < from));
    if (row < 0) continue;
    rows[row].push([left, right]);
    named.add(gene);
    const y = top + 14 + row * GENE_ROW_HEIGHT;
    chart.box(COLORS.gene, start, y, Math.max(end - start, 1.5), 7);
    chart.text(text, middle, y + 15, "center", COLORS.ink);
  }
  chart.pen.restore();
  return named;
}

// The share of the samples with a gain, upwards, and with a loss, downwards.
function frequencyTrack() {
  const { gain, loss } = COHORT.frequency;
  const columnAt = (x) => Math.min(Math.floor((x / GENOME.right) * gain.length), gain.length - 1);
  const draw = (panel) => {
    const { chart } = panel;
    const columnWidth = chart.width / gain.length;
    const reach = (1.06 * Math.max(...gain, ...loss, 1)) / SAMPLES.length;
    const format = (share) => `${+(100 * Math.abs(share)).toPrecision(3)}%`;
    panel.scale(-reach, reach, "samples", roundTicks(-reach, reach, 6), format);
    for (const [state, sign] of [["gain", 1], ["loss", -1]]) {
      // Columns are drawn on whole pixels, since fractions of pixels would leave pale seams.
      COHORT.frequency[state].forEach((count, column) => {
        const [left, right] = [column, column + 1].map((edge) => Math.floor(edge * columnWidth));
        const length = panel.down((sign * count) / SAMPLES.length) - panel.down(0);
        chart.box(COLORS.colors[state], MARGIN.left + left, panel.down(0), Math.max(right - left, 1), length);
      });
    }
    panel.rule(0, COLORS.muted);
  };
  const describe = ({ chart }, pixel) => {
    const x = chart.xAt(pixel);
    const [gained, lost] = [gain, loss].map((counts) => whole(counts[columnAt(x)]));
    return `chromosome ${shortName(chromosomeAt(x).name)}: gained in ${gained}, lost in ${lost}`;
  };
  return { height: 150, draw, describe };
}

// A sample's calls as a strip, for the table of samples.
function drawOverview(canvas, calls) {
  const [width, height] = [320, 16];
  const pen = contextOf(canvas, width, height);
  const scale = width / GENOME.right;
  const fill = (color, { left, right }, top, size) => {
    pen.fillStyle = color;
    pen.fillRect(left * scale, top, Math.max((right - left) * scale, 0.8), size);
  };
  CHROMOSOMES.forEach((one, at) => fill(at % 2 ? "#e6e8eb" : COLORS.shade, wholeChromosome(one), 0, height));
  for (const call of calls) {
    // Thousands of tiny calls would pass for one large one.
    pen.globalAlpha = call.right - call.left < GENOME.right / width ? clamp(100 / calls.length, 0.02, 1) : 1;
    fill(COLORS.colors[call.state], call, call.state === "gain" ? 0 : height / 2, height / 2);
  }
}
