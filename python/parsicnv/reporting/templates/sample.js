// One sample: its genome, its calls, and the region in view.

const FLANKING_PROBES = RULES.flanking_probes;
const LEAST_BASES = 20;

let [sample, view, wantedGene, opening] = [null, null, null, null];

const callTable = new Table(byId("calls"), showCall);
const genomeChart = new Chart(byId("genome"), (from, to) => {
  const chromosome = chromosomeAt((from + to) / 2);
  showRegion(from === to ? wholeChromosome(chromosome) : { chromosome, left: from, right: to });
});
const regionChart = new Chart(byId("region"), (from, to) =>
  from === to ? chooseCallAt(from) : showRegion({ ...view, left: from, right: to }),
);

// Opens the sample at `place`, or else at its first call.
async function openSample(row, place) {
  const request = (opening = {});
  byId("sample").ariaBusy = true;
  const loaded = await loadSample(row);
  // Another sample may have been chosen while this one was unpacked.
  if (opening !== request) return;
  sample = loaded;
  byId("name").textContent = row.sample;
  const flags = row.flags.map((name) => element("p", {}, badge(name), ` ${RULES.flags[name] ?? ""}`));
  byId("flags").replaceChildren(...flags);
  byId("allele-key").hidden = !sample.segments.some((one) => one.minor_copy_number != null || one.loh);
  // The template has escaped this HTML.
  byId("fitted").innerHTML = sample.html;
  // A loss of heterozygosity that leaves the level as it was is listed with the calls.
  callTable.show(CALL_COLUMNS, sample.segments.filter(({ state, loh }) => state !== "neutral" || loh));
  drawGenome();
  if (place) showPlace(place);
  else if (!callTable.step(1)) showRegion(wholeChromosome(chromosomeAt(sample.probes.x[0])));
  byId("sample").ariaBusy = false;
}

function drawGenome() {
  const tracks = [levelTrack(sample, GENOME, 204), alleleTrack(sample, GENOME), copyTrack(sample, GENOME)];
  genomeChart.draw(GENOME, tracks);
}

function showCall(call) {
  const { x } = sample.probes;
  const flank = (call.right - call.left) / 2;
  const before = x[pointAt(sample.probes, call.left) - FLANKING_PROBES] ?? -Infinity;
  const after = x[pointAt(sample.probes, call.right) + FLANKING_PROBES] ?? Infinity;
  const [left, right] = [Math.min(call.left - flank, before), Math.max(call.right + flank, after)];
  showRegion({ chromosome: call.chromosome, left, right });
}

function showPlace(place) {
  wantedGene = place.name;
  showRegion(viewOf(place));
}

function chooseCallAt(x) {
  const distance = (call) => Math.max(call.left - x, x - call.right);
  const near = callTable.rows.filter(
    (call) => call.chromosome === view.chromosome && distance(call) < (view.right - view.left) / 100,
  );
  callTable.mark(near.sort((a, b) => distance(a) - distance(b))[0] ?? null);
  markCall();
}

function showRegion({ chromosome, left: from, right: to }) {
  const { left: first, right: last } = wholeChromosome(chromosome);
  const left = Math.round(clamp(from, first, Math.max(last - LEAST_BASES, first)));
  view = { chromosome, left, right: Math.round(Math.min(Math.max(to, left + LEAST_BASES), last)) };
  regionChart.draw(view, [
    levelTrack(sample, view, 220),
    alleleTrack(sample, view),
    copyTrack(sample, view),
    probabilityTrack(sample, view),
    geneTrack(sample, view, wantedGene),
  ]);
  genomeChart.highlight(view);
  const probes = pointsIn(sample.probes, view).y.reduce((count, level) => count + !isNaN(level), 0);
  const thinning =
    sample.stride > 1 ? ` shown: all near breakpoints, and one in ${sample.stride} elsewhere` : "";
  byId("in-view").textContent = `${whole(probes)} ${probes === 1 ? "probe" : "probes"}${thinning}`;
  byId("place").value = placeText(view);
  byId("place").setCustomValidity("");
  markCall();
}

function markCall() {
  const call = callTable.chosen;
  const isInView = call && overlap(call, view) > 0;
  regionChart.highlight(isInView && call);
  const filled = isInView ? callTable.columns.filter((column) => textOf(column, call)) : [];
  const parts = filled.map((column) => `${column.label} ${textOf(column, call)}`);
  byId("details").textContent = parts.join(" · ");
}

function move(shift, zoom) {
  const { chromosome, left, right } = view;
  const size = Math.min((right - left) * zoom, chromosome.length);
  const middle = (left + right) / 2 + shift * size - chromosome.offset;
  const start = clamp(middle - size / 2, 0, chromosome.length - size);
  showRegion(spanOf(chromosome, start, start + size));
}

takePlaces(byId("place"), showPlace);
byId("left").onclick = () => move(-0.4, 1);
byId("right").onclick = () => move(0.4, 1);
byId("out").onclick = () => move(0, 3);
byId("in").onclick = () => move(0, 1 / 3);
byId("save-calls").onclick = () =>
  downloadSegments(`${sample.row.sample}.calls`, [{ ...sample, segments: callTable.found }]);
addEventListener("resize", () => {
  if (!sample) return;
  drawGenome();
  showRegion(view);
});
