// Saves tables as tab-separated text that a spreadsheet opens safely.

const FORMULA = RegExp(RULES.formula);

// As in the result folder, an apostrophe keeps a spreadsheet from running text as a formula.
function cellText(value) {
  if (value == null || typeof value === "number") return String(value ?? "");
  const text = String(value).replace(FORMULA, "'$1");
  return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(fileName, names, rows) {
  const line = (values) => `${values.map(cellText).join("\t")}\n`;
  const lines = [line(names), ...rows.map((row) => line(names.map((name) => row[name])))];
  const href = URL.createObjectURL(new Blob(lines, { type: "text/tab-separated-values" }));
  element("a", { href, download: `${fileName.replace(/[^\w.-]+/g, "_")}.tsv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Each part has a sample's `row`, the `segments` to save, and the `names` of their columns.
function downloadSegments(fileName, parts) {
  const names = new Set(["sample", ...parts.flatMap((part) => part.names)]);
  if (GENES.length) names.add("genes");
  const rows = parts.flatMap(({ row, segments }) =>
    segments.map((segment) => ({
      ...segment,
      sample: row.sample,
      chrom: segment.chromosome.name,
      genes: segment.state === "neutral" ? null : geneNames(segment).join(","),
    })),
  );
  download(fileName, [...names], rows);
}

function geneNames(call) {
  return (call.geneNames ??= [...new Set(genesIn(call).map((gene) => gene.name))]);
}
