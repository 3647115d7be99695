// The cohort: its table of samples, how often each place is changed, and the search across samples.

let searched = null;

const sampleTable = new Table(byId("cohort"), openSample);
const foundTable = new Table(byId("found"), ({ row }) => {
  sampleTable.mark(row);
  openSample(row, searched);
});
const frequencyChart = new Chart(byId("frequency"), (from, to) => {
  // A click stands for the few pixels around it.
  const slack = from === to ? GENOME.right / frequencyChart.width : 0;
  const { chromosome, left, right } = wholeChromosome(chromosomeAt((from + to) / 2));
  const [start, end] = [from - slack, to + slack].map((x) => Math.round(clamp(x, left, right)));
  const place = { chromosome, left: start, right: Math.max(end, start + 1) };
  byId("search").value = placeText(place);
  byId("search").setCustomValidity("");
  search(place);
});

// The samples' strips are drawn as they scroll into sight, and kept.
const strips = new Map();
const stripWatcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    stripWatcher.unobserve(target);
    loadSegments(target.dataset).then(({ calls }) => drawOverview(target, calls));
  }
});

function overview({ number }) {
  if (!strips.has(number)) {
    strips.set(number, element("canvas", { width: 1, height: 1 }));
    strips.get(number).dataset.number = number;
    stripWatcher.observe(strips.get(number));
  }
  return strips.get(number);
}

// Unpacks every sample's segments, and keeps only what `pick` takes from each.
function fromAllSamples(pick) {
  return Promise.all(SAMPLES.map(async (row) => pick({ row, ...(await loadSegments(row)) })));
}

// What a sample has at a place. As in Python's `genes`, the most extreme call decides.
function stateAt(place, { row, segments }) {
  const hits = segments.filter((segment) => overlap(segment, place) > 0);
  const strength = ({ state, log2 }) => (state === "neutral" ? -1 : Math.abs(log2));
  const [deciding] = hits.sort((a, b) => strength(b) - strength(a) || overlap(b, place) - overlap(a, place));
  const details = deciding && {
    covered: overlap(deciding, place) / (place.right - place.left),
    breakpoint: hits.length > 1,
    segment: placeText(deciding),
  };
  return { ...deciding, ...details, row, sample: row.sample };
}

async function search(place) {
  searched = place;
  byId("across").ariaBusy = true;
  const rows = await fromAllSamples((part) => stateAt(place, part));
  if (searched !== place) return;
  const isCalled = ({ state }) => state === "gain" || state === "loss";
  rows.sort((a, b) => isCalled(b) - isCalled(a) || Math.abs(b.log2 ?? 0) - Math.abs(a.log2 ?? 0));
  const count = (state) => whole(rows.filter((row) => row.state === state).length);
  const where = place.name ? `${place.name} (${placeText(place)})` : placeText(place);
  byId("tally").textContent = `${where}: gained in ${count("gain")} and lost in ${count("loss")}`;
  byId("found").hidden = false;
  foundTable.show(FOUND_COLUMNS, rows);
  if (COHORT.frequency) frequencyChart.highlight(place);
  byId("across").ariaBusy = false;
}

function drawFrequency() {
  if (!COHORT.frequency) return;
  frequencyChart.draw(GENOME, [frequencyTrack()]);
  frequencyChart.highlight(searched);
}

takePlaces(byId("search"), search);
byId("search").placeholder = `${GENES.length ? "A gene, or a" : "A"} region such as 7:55-56M`;
byId("previous").onclick = () => sampleTable.step(-1);
byId("next").onclick = () => sampleTable.step(1);
byId("save-samples").onclick = () => {
  const names = Object.keys(COHORT.samples).filter((name) => name !== "flags" && name !== "qc_flags");
  const rows = sampleTable.found.map((row) => ({ ...row, qc_flags: row.flags.join(", ") }));
  download("samples", [...names, "qc_flags"], rows);
};
byId("save-segments").onclick = async () =>
  downloadSegments("segments", await fromAllSamples((part) => part));
byId("save-found").onclick = () => {
  const place = searched.name ?? placeText(searched);
  const names = ["log2", "state", "class", "copy_number", "minor_copy_number", "covered", "breakpoint"];
  const filled = names.filter((name) => foundTable.rows.some((row) => row[name] != null));
  download(place, ["sample", "place", ...filled], foundTable.found.map((row) => ({ ...row, place })));
};
addEventListener("resize", drawFrequency);

drawFrequency();
sampleTable.show(SAMPLE_COLUMNS, SAMPLES);
sampleTable.step(1);
