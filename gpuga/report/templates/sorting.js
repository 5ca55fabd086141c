const key = (row, column) => {
  const text = row.cells[column]?.textContent.trim() ?? "";
  const number = text.replaceAll("\u2212", "-").replaceAll(",", "").match(/^<?\s*([-+]?[\d.]+(e[-+]?\d+)?)(\s|%|$)/);
  return number ? Number(number[1]) : text;
};
const compare = (a, b) =>
  typeof a !== typeof b ? (typeof a === "number" ? -1 : 1)
  : typeof a === "number" ? a - b
  : a.localeCompare(b, "en", { numeric: true });

addEventListener("DOMContentLoaded", () => {
  for (const table of document.querySelectorAll("table.sortable")) {
    const body = table.tBodies[0], headings = [...table.tHead.rows[0].cells];
    if (body.rows.length < 5) continue;
    headings.forEach((heading, column) => {
      const button = document.createElement("button");
      button.append(...heading.childNodes);
      heading.append(button);
      button.onclick = () => {
        const sign = heading.ariaSort === "ascending" ? -1 : 1;
        for (const each of headings) each.ariaSort = null;
        heading.ariaSort = sign > 0 ? "ascending" : "descending";
        body.append(...[...body.rows].sort((a, b) => sign * compare(key(a, column), key(b, column))));
      };
    });
  }
});
