"use strict";
// Sorts the variants by the numbers behind a column's cells. Those that have none go last, either way.
{
  const variants = document.getElementById("variants");
  const headings = [...variants.tHead.rows[0].cells];
  const rows = [...variants.tBodies[0].rows];

  function sortBy(column) {
    const rising = headings[column].getAttribute("aria-sort") !== "ascending";
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", rising ? "ascending" : "descending");
    const key = (row) => row.cells[column].dataset.key;
    const known = rows.filter(key).sort((a, b) => (rising ? key(a) - key(b) : key(b) - key(a)));
    variants.tBodies[0].append(...known, ...rows.filter((row) => !key(row)));
  }

  headings.forEach((heading, column) => {
    heading.firstElementChild.disabled = false;
    heading.firstElementChild.addEventListener("click", () => sortBy(column));
  });
}
