"use strict";
const table = document.getElementById("country-table");
if (table) {
  const groups = [...table.tBodies];
  const headings = [...table.tHead.rows[0].cells];
  const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const words = new Map(groups.map((group) => {
    const cells = [...group.rows[0].cells].filter((cell) => !cell.dataset.key);
    return [group, folded(cells.map((cell) => cell.textContent).join(" "))];
  }));

  const search = document.getElementById("search");
  search.addEventListener("input", () => {
    const wanted = folded(search.value.trim());
    for (const group of groups) group.hidden = !words.get(group).includes(wanted);
    const shown = groups.filter((group) => !group.hidden).length;
    document.getElementById("found").value = wanted ? `${shown} of ${groups.length} shown` : "";
  });

  const collator = new Intl.Collator("en", { numeric: true });
  const sort = (column, sign) => {
    const cell = (group) => group.rows[0].cells[column];
    const compare = (a, b) =>
      a.dataset.key ? a.dataset.key - b.dataset.key : collator.compare(a.textContent, b.textContent);
    table.append(...groups.sort((a, b) => sign * compare(cell(a), cell(b))));
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  };
  sort(0, 1);

  table.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (!button) return;
    const cell = button.parentElement;
    if (headings.includes(cell)) {
      const order = cell.getAttribute("aria-sort");
      const falls = order ? order === "ascending" : cell.classList.contains("number");
      sort(cell.cellIndex, falls ? -1 : 1);
    } else {
      const why = cell.parentElement.nextElementSibling;
      why.hidden = !why.hidden;
      button.setAttribute("aria-expanded", !why.hidden);
    }
  });
}

// Paper cannot unfold.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const each of unfolded) each.open = true;
});
addEventListener("afterprint", () => {
  for (const each of unfolded) each.open = false;
});
