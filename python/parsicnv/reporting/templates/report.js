// Ties the tables and the plots together.

const FLANKING_PROBES = 20;
const LEAST_BASES = 20;

const fixed = (digits) => (value) => value.toFixed(digits).replace(/^-(?=[0.]+$)/, "");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const bases = (size) =>
  size >= 1e6
    ? `${(size / 1e6).toFixed(1)} Mb`
    : size >= 1e3
      ? `${(size / 1e3).toFixed(1)} kb`
      : `${size} bp`;
const field = (name, label, format, more = {}) => ({
  name,
  label,
  value: (row) => row[name],
  format,
  ...more,
});
const badge = (name) => element("span", { className: "flag", title: CONSTANTS.flags[name] }, name);

const SAMPLE_COLUMNS = [
  field("sample", "sample", null, { isText: true }),
  {
    label: "flags",
    isText: true,
    value: (row) => row.flags.join(" ") || null,
    cell: (row) => row.flags.map(badge),
  },
  field("n_probes", "probes", whole),
  field("share_missing", "missing", percent, { help: "The share of probes without a value" }),
  field("noise", "noise", fixed(3), {
    help: "The standard deviation of a probe's log₂ ratio, from its neighbours",
  }),
  field("autocorrelation", "waves", fixed(2), { help: "The autocorrelation of what the segments leave" }),
  field("shift", "shift", fixed(2), { help: "The input's log₂ ratio that was taken as neutral" }),
  field("n_losses", "losses", whole),
  field("n_gains", "gains", whole),
  field("share_called", "called", percent, { help: "The share of probes in losses and gains" }),
  {
    label: "along the genome",
    isText: true,
    value: (row) => row.share_called,
    format: () => "",
    cell: (row) => [overview(row)],
  },
];
const CALL_COLUMNS = [
  {
    name: "left",
    label: "place",
    isText: true,
    value: (call) => call.left,
    format: (_, call) => placeText(call),
  },
  { name: "state", label: "state", isText: true, value: stateText, style: (call) => call.state },
  { name: "end", label: "size", value: (call) => call.end - call.start, format: bases },
  field("n_probes", "probes", whole),
  field("log2", "log₂", fixed(2)),
  field("copy_number", "copies", (copies) => +copies.toFixed(1)),
  field("confidence", "confidence", fixed(2)),
  field("q_value", "q", (q) => q.toPrecision(2)),
  field("bands", "bands", null, { isText: true }),
  field("features", "genes", (names) => names.replaceAll(",", ", "), { isText: true }),
];

let [sample, view, opening] = [null, null, null];
const cohortTable = new Table(byId("cohort"), (row) => openSample(row).catch(complain));
const callTable = new Table(byId("calls"), showCall);
const genomePlot = new Plot(byId("genome"), (from, to) => {
  const chromosome = chromosomeAt(sample, (from + to) / 2);
  showRegion(chromosome, ...(from === to ? [-Infinity, Infinity] : [from, to]));
});
const regionPlot = new Plot(byId("region"), (from, to) =>
  from === to ? chooseCallAt(from) : showRegion(view.chromosome, from, to),
);

// Strips are drawn as they scroll into sight, and kept.
const strips = new Map();
const stripWatcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    stripWatcher.unobserve(target);
    loadSummary(target.dataset.number).then((summary) => drawOverview(target, summary), complain);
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

function stateText({ state, class: finer }) {
  return !finer || finer === state
    ? state
    : finer.includes(state)
      ? finer.replace("_", " ")
      : `${state} (${finer.slice(0, 3)}.)`;
}

function complain(error) {
  Object.assign(byId("error"), {
    hidden: false,
    textContent: `This report is damaged, or the browser too old for it: ${error}`,
  });
}

async function openSample(row) {
  opening = row;
  byId("sample").ariaBusy = true;
  const loaded = await loadSample(row.number);
  if (opening !== row) return;
  sample = loaded;
  byId("name").textContent = row.sample;
  byId("flags").replaceChildren(
    ...row.flags.map((name) => element("p", {}, badge(name), ` ${CONSTANTS.flags[name]}`)),
  );
  byId("flags").append(
    ...sample.warnings.map((text) => element("p", { className: "problem" }, `Warning: ${text}.`)),
  );
  // The template has escaped it.
  byId("model").innerHTML = sample.model;
  const columns = CALL_COLUMNS.filter(
    ({ name }, at) => at < 5 || sample.calls.some((call) => call[name] != null),
  );
  callTable.show(columns, sample.calls);
  genomePlot.draw(sample, { left: 0, right: sample.length });
  if (!callTable.step(1)) showRegion(sample.chromosomes[0], -Infinity, Infinity);
  byId("sample").ariaBusy = false;
}

function showCall(call) {
  const flank = (call.right - call.left) / 2;
  const before = sample.x[probeAt(sample, call.left) - FLANKING_PROBES] ?? -Infinity;
  const after = sample.x[probeAt(sample, call.right) + FLANKING_PROBES] ?? Infinity;
  showRegion(call.chromosome, Math.min(call.left - flank, before), Math.max(call.right + flank, after));
}

function chooseCallAt(x) {
  const away = (call) => Math.max(call.left - x, x - call.right);
  const near = sample.calls.filter(
    (call) => call.chromosome === view.chromosome && away(call) < (view.right - view.left) / 100,
  );
  callTable.mark(near.sort((a, b) => away(a) - away(b))[0] ?? null);
  markCall();
}

function showRegion(chromosome, from, to) {
  const [first, last] = [chromosome.offset, chromosome.offset + chromosome.length];
  const left = Math.round(clamp(from, first, Math.max(last - LEAST_BASES, first)));
  view = { chromosome, left, right: Math.round(Math.min(Math.max(to, left + LEAST_BASES), last)) };
  regionPlot.draw(sample, view);
  genomePlot.highlight(view);
  const probes = sample.level
    .subarray(regionPlot.first, regionPlot.last)
    .reduce((count, level) => count + !isNaN(level), 0);
  byId("in-view").textContent = `${whole(probes)} ${probes === 1 ? "probe" : "probes"}`;
  byId("place").value = placeText(view);
  byId("place").setCustomValidity("");
  markCall();
}

function markCall() {
  const call = callTable.chosen;
  const isInView = call && call.left < view.right && call.right > view.left;
  regionPlot.highlight(isInView && call);
  const parts = callTable.columns.map(
    (column) => isInView && textOf(column, call) && `${column.label} ${textOf(column, call)}`,
  );
  byId("details").textContent = parts.filter(Boolean).join(" · ");
}

function move(shift, zoom) {
  const { chromosome, left, right } = view;
  const size = Math.min((right - left) * zoom, chromosome.length);
  const start = clamp(
    (left + right - size) / 2 + shift * size,
    chromosome.offset,
    chromosome.offset + chromosome.length - size,
  );
  showRegion(chromosome, start, start + size);
}

function goTo(text) {
  const [, name = text, start, startUnit, end, endUnit] = text.match(RegExp(CONSTANTS.places.pattern, "i")) ?? [];
  const key = (spelling) => spelling.trim().toLowerCase().replace(/^chr/, "");
  const chromosome = sample.chromosomes.find((known) => key(known.name) === key(name));
  const [first, last] = [start, end].map((number) => Number(number?.replace(/[,_]/g, "")));
  const x = (number, unit) => chromosome.offset + number * CONSTANTS.places.units[unit.toLowerCase()];
  if (chromosome && !start) showRegion(chromosome, -Infinity, Infinity);
  else if (chromosome) showRegion(chromosome, x(first, startUnit || (first <= last ? endUnit : "")) - 1, x(last, endUnit));
  else
    byId("place").setCustomValidity(
      "Give a chromosome of this sample, or a region such as 7:55,000,001-56,000,000.",
    );
  byId("place").reportValidity();
}

byId("place").onchange = (event) => goTo(event.target.value);
byId("left").onclick = () => move(-0.4, 1);
byId("right").onclick = () => move(0.4, 1);
byId("out").onclick = () => move(0, 3);
byId("in").onclick = () => move(0, 1 / 3);
byId("previous").onclick = () => cohortTable.step(-1);
byId("next").onclick = () => cohortTable.step(1);
byId("previous").hidden = byId("next").hidden = CONSTANTS.samples.length === 1;
addEventListener("resize", () => {
  if (!sample) return;
  genomePlot.draw(sample, genomePlot.view);
  showRegion(view.chromosome, view.left, view.right);
});

cohortTable.show(
  SAMPLE_COLUMNS,
  CONSTANTS.samples.map((row, number) => ({ ...row, number })),
);
cohortTable.step(1);
