// Sorts, filters and shortens the table of labels. Without it, the table is whole.
const FIRST_ROWS = 20;
const table = document.querySelector("#per-label");
const filter = document.querySelector("#filter");
const more = document.querySelector("#more");
const status = document.querySelector("#shown");
const headings = [...table.tHead.rows[0].cells];
const rows = [...table.tBodies[0].rows];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
const folded = (text) => text.normalize("NFKC").toLowerCase();
let order = rows;
let whole = rows.length <= 1.5 * FIRST_ROWS;

function show() {
  const wanted = folded(filter.value.trim());
  const found = order.filter((row) => folded(row.cells[0].textContent).includes(wanted));
  const shown = whole ? found : found.slice(0, FIRST_ROWS);
  table.tBodies[0].replaceChildren(...shown);
  status.textContent = shown.length < rows.length ? `${shown.length} of ${rows.length} shown` : "";
  more.textContent = `Show all ${found.length}`;
  more.hidden = shown.length === found.length;
}

function sortBy(column) {
  const was = headings[column].getAttribute("aria-sort");
  const rising = was ? was === "descending" : !("falling" in headings[column].dataset);
  const sign = rising ? 1 : -1;
  const text = (row) => row.cells[column].textContent;
  const number = (row) => parseFloat(text(row).replaceAll(",", ""));
  // A figure that is not known goes last, whichever way the others run.
  const byNumber = (a, b) => isNaN(a) - isNaN(b) || sign * (a - b) || 0;
  order = rows.toSorted((a, b) =>
    column ? byNumber(number(a), number(b)) : sign * byName(text(a), text(b)),
  );
  headings.forEach((heading) => heading.removeAttribute("aria-sort"));
  headings[column].setAttribute("aria-sort", rising ? "ascending" : "descending");
  show();
}

headings.forEach((heading, column) =>
  heading.querySelector("button")?.addEventListener("click", () => sortBy(column)),
);
filter.addEventListener("input", show);
more.addEventListener("click", () => {
  whole = true;
  show();
});
filter.hidden = whole;
show();
