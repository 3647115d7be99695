// Unpacks the blocks that packing.py wrote. An `x` is a position on the genome laid end to end.

const byId = (id) => document.getElementById(id);
const CONSTANTS = JSON.parse(byId("constants").textContent);
const STATES = ["loss", "neutral", "gain"];
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

async function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function unpackBytes(id) {
  return new Uint8Array(await (await unpack(id)).arrayBuffer());
}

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

async function loadSummary(number) {
  const summary = await (await unpack(`summary-${number}`)).json();
  const chromosomes = toRows(summary.chromosomes);
  const placed = (row) => {
    const chromosome = chromosomes[row.chrom];
    return Object.assign(row, {
      chromosome,
      left: chromosome.offset + row.start,
      right: chromosome.offset + row.end,
    });
  };
  return {
    ...summary,
    chromosomes,
    length: chromosomes.at(-1).offset + chromosomes.at(-1).length,
    segments: toRows(summary.segments).map(placed),
    calls: toRows(summary.calls).map(placed),
  };
}

async function loadSample(number) {
  const summary = await loadSummary(number);
  const x = fromPlanes(await unpackBytes(summary.places), Float64Array);
  for (let at = 1; at < x.length; at++) x[at] += x[at - 1];
  const bytes = await unpackBytes(`probes-${number}`);
  const planes = (first, count = 1) => bytes.subarray(first * x.length, (first + count) * x.length);
  const level = new Float32Array(fromPlanes(planes(0, 2), Int16Array)).map((steps) =>
    steps === CONSTANTS.missing ? NaN : steps / CONSTANTS.levelSteps,
  );
  const percents = planes(3).length ? { loss: planes(3), gain: planes(4) } : null;
  return { ...summary, x, level, state: planes(2), percents };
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

function probeAt(sample, x) {
  return firstIndex(sample.x.length, (at) => sample.x[at] >= x);
}

function chromosomeAt({ chromosomes }, x) {
  return chromosomes[Math.max(firstIndex(chromosomes.length, (at) => chromosomes[at].offset > x) - 1, 0)];
}

function placeText({ chromosome, left, right }) {
  return `${chromosome.name}:${whole(left - chromosome.offset + 1)}-${whole(right - chromosome.offset)}`;
}
