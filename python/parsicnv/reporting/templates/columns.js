// The columns of the report's three tables.

const MAX_GENES_LISTED = 40;

const fixed = (digits) => (value) => value.toFixed(digits).replace(/^-(?=[0.]+$)/, "");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const copies = (number) => +number.toFixed(1);
const field = (name, label, format, more = {}) => ({ label, value: (row) => row[name], format, ...more });
const badge = (name) => element("span", { className: "flag", title: RULES.flags[name] ?? "" }, name);

function bases(size) {
  const [unit, unitSize] = AXES.units.find(([, bases]) => size >= bases) ?? AXES.units.at(-1);
  return `${(size / unitSize).toFixed(unitSize > 1 ? 1 : 0)} ${unit}`;
}

function stateText({ state, class: finer, loh }) {
  return [(finer ?? state).replace("_", " "), loh && "LOH"].filter(Boolean).join(", ");
}

// A broad call holds thousands of genes. Those that the search has found come first.
function geneCell(call, words) {
  const names = geneNames(call);
  const found = names.filter((name) => words.some((word) => name.toLowerCase().includes(word)));
  const listed = [...new Set([...found, ...names])].slice(0, MAX_GENES_LISTED).join(", ");
  if (names.length <= 5) return [listed];
  const count = element("span", { className: "note" }, `${whole(names.length)} genes: `);
  return [count, listed + (names.length > MAX_GENES_LISTED ? ", …" : "")];
}

const STATE_COLUMN = {
  label: "state",
  isText: true,
  value: (row) => row.state && stateText(row),
  // An amplification is found as a gain too.
  keywords: (row) => row.state,
  style: (row) => row.state,
};
const COPY_COLUMNS = [
  field("copy_number", "copies", copies),
  field("minor_copy_number", "minor", copies, { help: "The copies of the rarer allele" }),
];

const SAMPLE_COLUMNS = [
  field("sample", "sample", null, { isText: true }),
  {
    label: "flags",
    isText: true,
    value: (row) => row.flags.join(" ") || null,
    cell: (row) => row.flags.map(badge),
    style: () => "wraps",
  },
  field("sex", "sex", null, { isText: true }),
  field("purity", "purity", fixed(2)),
  field("ploidy", "ploidy", fixed(2)),
  field("n_probes", "probes", whole),
  field("share_missing", "missing", percent, { help: "The share of probes without a value" }),
  field("noise", "noise", fixed(3), { help: "The standard deviation of a probe's log₂ ratio" }),
  field("autocorrelation", "waves", fixed(2), { help: "The autocorrelation of what the segments leave" }),
  field("shift", "shift", fixed(2), { help: "The input's log₂ ratio that was taken as neutral" }),
  field("n_losses", "losses", whole),
  field("n_gains", "gains", whole),
  field("share_called", "called", percent, { help: "The share of probes in losses and gains" }),
  field("share_called", "along the genome", () => "", { isText: true, cell: (row) => [overview(row)] }),
];

const CALL_COLUMNS = [
  field("left", "place", (_, call) => placeText(call), { isText: true }),
  STATE_COLUMN,
  { label: "size", value: (call) => call.end - call.start, format: bases },
  field("n_probes", "probes", whole),
  field("log2", "log₂", fixed(2)),
  ...COPY_COLUMNS,
  field("cell_fraction", "cells", fixed(2), { help: "The share of the tumour's cells that have the change" }),
  field("confidence", "confidence", fixed(2)),
  field("q_value", "q", (q) => q.toPrecision(2)),
  field("bands", "bands", null, { isText: true }),
  {
    label: "genes",
    isText: true,
    value: (call) => geneNames(call).join(", ") || null,
    cell: geneCell,
    style: () => "rest",
  },
];

const FOUND_COLUMNS = [
  field("sample", "sample", null, { isText: true }),
  STATE_COLUMN,
  field("log2", "log₂", fixed(2)),
  ...COPY_COLUMNS,
  field("covered", "covered", percent, { help: "The share of the place that lies in this segment" }),
  field("breakpoint", "breakpoint", (inside) => (inside ? "inside" : ""), { isText: true }),
  field("segment", "segment", null, { isText: true, style: () => "rest" }),
];
