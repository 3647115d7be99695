// Unpacks the blocks that packing.py wrote. An `x` is a position on the genome laid end to end.

const byId = (id) => document.getElementById(id);
const RULES = JSON.parse(byId("rules").textContent);
const { states: STATES, encoding: ENCODING } = RULES;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function unpackBytes(id) {
  return new Uint8Array(await unpack(id).arrayBuffer());
}

// An array is stored as all its first bytes, then all its second bytes, and so on.
function fromPlanes(planes, Type) {
  const width = Type.BYTES_PER_ELEMENT;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let at = 0; at < count; at++) bytes[at * width + plane] = planes[plane * count + at];
  }
  return new Type(bytes.buffer);
}

function toRows(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, at) => {
    const row = {};
    for (const name of names) row[name] = columns[name][at];
    return row;
  });
}

// The first of `count` indices that passes a test which all later ones pass too.
function firstIndex(count, passes) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function pointAt(points, x) {
  return firstIndex(points.x.length, (at) => points.x[at] >= x);
}

function showError(error) {
  byId("error").textContent = `This report is damaged, or the browser too old for it: ${error}`;
  byId("error").hidden = false;
}

addEventListener("error", (event) => showError(event.message));
addEventListener("unhandledrejection", (event) => showError(event.reason));

const COHORT = await unpack("whole-cohort").json();
const SAMPLES = toRows(COHORT.samples).map((row, number) => ({ ...row, number }));
const CHROMOSOMES = toRows(COHORT.chromosomes);
const GENOME = { left: 0, right: CHROMOSOMES.at(-1).offset + CHROMOSOMES.at(-1).length };

// A span has a `chromosome`, and the x of its two ends as `left` and `right`.
function spanOf(chromosome, start, end) {
  return { chromosome, left: chromosome.offset + start, right: chromosome.offset + end };
}

function withSpan(row) {
  return Object.assign(row, spanOf(CHROMOSOMES[row.chrom], row.start, row.end));
}

// The names of the columns come too, since a download holds them all.
async function loadSegments({ number }) {
  const { segments: columns } = await unpack(`segments-${number}`).json();
  const segments = toRows(columns).map(withSpan);
  const calls = segments.filter(({ state }) => state !== "neutral");
  return { segments, calls, names: Object.keys(columns) };
}

async function loadPositions(id) {
  const x = fromPlanes(await unpackBytes(id), Float64Array);
  for (let at = 1; at < x.length; at++) x[at] += x[at - 1];
  return x;
}

// Probes and allele sites are points: they have the arrays `x`, `y` and `state`.
async function loadProbes(number, positions, stride) {
  let x = await loadPositions(positions);
  if (stride > 1) {
    const isNear = await unpackBytes(`near-breakpoint-${number}`);
    x = x.filter((_, at) => at % stride === 0 || isNear[at]);
  }
  const bytes = await unpackBytes(`probes-${number}`);
  const planes = (first, count = 1) => bytes.subarray(first * x.length, (first + count) * x.length);
  const y = new Float32Array(fromPlanes(planes(0, 2), Int16Array)).map((stored) =>
    stored === ENCODING.missing ? NaN : (stored - ENCODING.level_zero) / ENCODING.level_steps,
  );
  const probabilities = planes(4).length ? { loss: planes(3), gain: planes(4) } : null;
  return { x, y, state: planes(2), probabilities };
}

async function loadAlleles(number, positions) {
  const x = await loadPositions(positions);
  const stored = await unpackBytes(`alleles-${number}`);
  const y = new Float32Array(stored).map((steps) => steps / ENCODING.share_steps);
  return { x, y, state: new Uint8Array(x.length).fill(STATES.indexOf("neutral")) };
}

async function loadSample(row) {
  const { positions, stride, html } = await unpack(`details-${row.number}`).json();
  return {
    ...(await loadSegments(row)),
    row,
    html,
    stride,
    probes: await loadProbes(row.number, positions.probes, stride),
    alleles: positions.alleles && (await loadAlleles(row.number, positions.alleles)),
  };
}
