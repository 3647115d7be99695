// Genes, and places as users type and read them. Python's plot/places.py gives the rules.

const PLACES = RULES.places;
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;
const shortName = (name) => name.replace(/^chr(?=\w{1,5}$)/i, "");
const overlap = (a, b) =>
  a.chromosome === b.chromosome ? Math.min(a.right, b.right) - Math.max(a.left, b.left) : 0;

const GENES = COHORT.genes ? toRows(COHORT.genes).map(withSpan) : [];
const genesByName = new Map();
for (const chromosome of CHROMOSOMES) chromosome.genes = [];
for (const gene of GENES) {
  const { genes } = gene.chromosome;
  // Genes are sorted by their starts. How far any has reached so far tells where a search can begin.
  gene.reached = Math.max(gene.right, genes.at(-1)?.reached ?? 0);
  genes.push(gene);
  for (const key of [gene.name, gene.id].filter(Boolean).map((name) => String(name).toLowerCase())) {
    if (!genesByName.has(key)) genesByName.set(key, []);
    genesByName.get(key).push(gene);
  }
}

function genesIn(span) {
  const { genes } = span.chromosome;
  const first = firstIndex(genes.length, (at) => genes[at].reached > span.left);
  const last = firstIndex(genes.length, (at) => genes[at].left >= span.right);
  return genes.slice(first, last).filter((gene) => gene.right > span.left);
}

// A name that occurs several times stands for all its places on the first of their chromosomes.
function geneNamed(text) {
  const all = genesByName.get(text.trim().toLowerCase());
  if (!all) return null;
  const [{ name, chromosome, left }] = all;
  const ends = all.filter((gene) => gene.chromosome === chromosome).map((gene) => gene.right);
  return { name, chromosome, left, right: Math.max(...ends) };
}

function chromosomeAt(x) {
  return CHROMOSOMES[Math.max(firstIndex(CHROMOSOMES.length, (at) => CHROMOSOMES[at].offset > x) - 1, 0)];
}

function chromosomeNamed(text) {
  const bare = text
    .trim()
    .toLowerCase()
    .replace(/^(chromosome|chrom|chr)[ _]?/, "")
    .replace(/^0+(?=[0-9])/, "");
  return CHROMOSOMES.find(({ key }) => key === (bare === "mt" ? "m" : bare));
}

function wholeChromosome(chromosome) {
  return spanOf(chromosome, 0, chromosome.length);
}

// The span of a chromosome, a region or a gene, or null if the text is none of these.
function parsePlace(text) {
  if (chromosomeNamed(text)) return wholeChromosome(chromosomeNamed(text));
  const match = text.trim().match(RegExp(PLACES.pattern, "i"));
  if (!match) return geneNamed(text);
  const [, name, start, startUnit, end, endUnit] = match;
  const [first, last] = [start, end].map((number) => Number(number.replace(/[,_]/g, "")));
  const bases = (number, unit) => Math.round(number * PLACES.units[unit.toLowerCase()]);
  // In 55-56M the unit serves both numbers.
  const from = Math.max(bases(first, startUnit || (first <= last ? endUnit : "")) - 1, 0);
  const [chromosome, to] = [chromosomeNamed(name), bases(last, endUnit)];
  return chromosome && from < to ? spanOf(chromosome, from, to) : null;
}

// A gene is shown with its surroundings, and any other place as it is.
function viewOf({ name, chromosome, left, right }) {
  const flank = name ? Math.max(PLACES.flank * (right - left), PLACES.least_flank) : 0;
  return { chromosome, left: left - flank, right: right + flank };
}

function placeText({ chromosome, left, right }) {
  return `${chromosome.name}:${whole(left - chromosome.offset + 1)}-${whole(right - chromosome.offset)}`;
}

// Lets a text field take places: it offers genes' names, and `onPlace` hears of each valid place.
function takePlaces(input, onPlace) {
  input.oninput = () => {
    const typed = input.value.trim().toLowerCase();
    const keys = typed.length < 2 ? [] : [...genesByName.keys()].filter((key) => key.startsWith(typed));
    const names = keys.sort(naturally).slice(0, 20).map((key) => geneNamed(key).name);
    byId("gene-names").replaceChildren(...names.map((value) => element("option", { value })));
    input.setCustomValidity("");
  };
  input.onchange = () => {
    const place = parsePlace(input.value);
    const kinds = `${GENES.length ? "a gene, " : ""}a chromosome or a region such as 7:55-56M`;
    input.setCustomValidity(place || !input.value ? "" : `That is not found here. Give ${kinds}.`);
    input.reportValidity();
    if (place) onPlace(place);
  };
}
