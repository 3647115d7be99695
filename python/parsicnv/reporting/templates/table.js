// A sortable, searchable table. It shows a page of rows at a time, so that it stays quick with a million.

const PAGE = 200;
const naturally = new Intl.Collator("en", { numeric: true }).compare;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A column has a `label` and a `value(row)` to sort by. It may have a `help` text; a `format(value, row)` for
// what is shown; `isText`, to be searched and set left; further `keywords(row)` to be found by;
// a `style(row)`; and a `cell(row, words)` that builds its content, given the words searched for.
class Table {
  constructor(root, onChoose) {
    this.listing = root.querySelector(".listing");
    this.count = root.querySelector(".count");
    this.search = root.querySelector("input");
    this.onChoose = onChoose;
    this.sorting = { label: null, sign: 1 };
    this.search.addEventListener("input", () => this.refresh());
  }

  // Columns in which no row has a value are left out.
  show(allColumns, rows) {
    const columns = allColumns.filter((column) => rows.some((row) => column.value(row) != null));
    Object.assign(this, { columns, rows, chosen: null });
    this.body = element("tbody");
    this.headers = columns.map((column) => {
      const button = element(
        "button",
        { title: column.help ?? "", onclick: () => this.sortBy(column) },
        column.label,
      );
      return element("th", { className: column.isText ? "text" : "" }, button);
    });
    this.more = element("button", { onclick: () => this.addPage() }, "Show more");
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    this.listing.hidden = !rows.length;
    this.listing.replaceChildren(element("table", {}, head, this.body), this.more);
    this.refresh();
  }

  sortBy({ label }) {
    this.sorting = { label, sign: this.sorting.label === label ? -this.sorting.sign : 1 };
    this.refresh();
  }

  refresh() {
    const words = (this.words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean));
    this.found = this.rows.filter((row) => words.every((word) => this.matches(row, word)));
    const { label, sign } = this.sorting;
    const sorted = this.columns.find((column) => column.label === label);
    if (sorted) this.found.sort((a, b) => compare(sorted.value(a), sorted.value(b), sign));
    this.headers.forEach((header, at) => {
      header.ariaSort = this.columns[at] !== sorted ? null : sign > 0 ? "ascending" : "descending";
    });
    this.count.textContent =
      (words.length ? `${whole(this.found.length)} of ` : "") +
      (this.rows.length ? whole(this.rows.length) : "none");
    this.body.replaceChildren();
    this.listing.scrollTop = 0;
    this.addPage();
  }

  // A word with a colon is a place, and must open its cell: `7:` does not find chromosome 17.
  matches(row, word) {
    return this.columns.some((column) => {
      if (!column.isText) return false;
      const text = `${textOf(column, row)} ${column.keywords?.(row) ?? ""}`.toLowerCase();
      return word.includes(":")
        ? text.startsWith(word) || text.startsWith(`chr${word}`)
        : text.includes(word);
    });
  }

  addPage() {
    const shown = this.body.rows.length;
    this.body.append(...this.found.slice(shown, shown + PAGE).map((row) => this.line(row)));
    this.more.hidden = this.body.rows.length === this.found.length;
  }

  line(row) {
    const cells = this.columns.map((column) => {
      const className = `${column.isText ? "text" : ""} ${column.style?.(row) ?? ""}`;
      return element("td", { className }, ...(column.cell?.(row, this.words) ?? [textOf(column, row)]));
    });
    const onkeydown = (event) => {
      const step = { ArrowUp: -1, ArrowDown: 1, Enter: 0 }[event.key];
      if (step === undefined) return;
      event.preventDefault();
      this.step(step, row)?.focus();
    };
    return element(
      "tr",
      { tabIndex: 0, ariaCurrent: row === this.chosen, onclick: () => this.choose(row), onkeydown },
      ...cells,
    );
  }

  // Chooses the row so many below `from`, and returns its line.
  step(rows, from = this.chosen) {
    const at = this.found.indexOf(from) + rows;
    if (!this.found[at]) return null;
    if (at >= this.body.rows.length) this.addPage();
    this.choose(this.found[at]);
    return this.body.rows[at];
  }

  choose(row) {
    this.mark(row);
    this.onChoose(row);
  }

  mark(row) {
    this.chosen = row;
    [...this.body.rows].forEach((line, at) => (line.ariaCurrent = this.found[at] === row));
  }
}

function textOf(column, row) {
  const value = column.value(row);
  return value == null ? "" : String(column.format ? column.format(value, row) : value);
}

// Empty cells come last in either direction.
function compare(a, b, sign) {
  if (a == null || b == null) return (a == null) - (b == null);
  return sign * (typeof a === "string" ? naturally(a, b) : a - b);
}
