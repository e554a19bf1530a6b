// Takes a table to the clipboard or to a CSV file, and a chart to an SVG file.

// A spreadsheet would run these. It takes a pasted cell out of its quotes first.
const FORMULA = /^"*\s*[=+\-@＝＋－＠]/;
const NUMBER = /^[+-]?\d[\d,]*(\.\d+)?%?$/;

function offerSaving(view) {
  if (view.querySelector(".saving")) return;
  const bar = (...buttons) => el("div", { class: "saving" }, buttons);
  const button = (text, name, click) => el("button", { click, "aria-label": `${text}: ${name}` }, text);
  const svgButton = (name, draw) => button("SVG", name, () => download(name, "svg", drawing(name, draw)));
  for (const frame of view.querySelectorAll('.scroll[role="group"]')) {
    const [name, table] = [frame.ariaLabel, frame.querySelector("table")];
    const buttons = [
      button("Copy", name, ({ target }) => copy(rowsOf(table), target)),
      button("CSV", name, () => download(name, "csv", csv(rowsOf(table)))),
    ];
    const ranking = svgButton(name, (page) => drawRanking(page, table));
    const figure = frame.closest("figure");
    if (figure)
      figure.prepend(
        bar(
          buttons,
          svgButton(name, (page) => drawScatter(page, figure)),
        ),
      );
    else frame.before(bar(buttons, table.matches(".ranking") && ranking));
  }
  for (const figure of view.querySelectorAll("figure:has(.panels)")) {
    figure.prepend(bar(svgButton(wordsOf(figure.querySelector("h3")), (page) => drawPanels(page, figure))));
  }
}

const wordsOf = (node) => node.textContent.replace(/[\s\x00-\x1f\ufffe\uffff]+/g, " ").trim();

function rowsOf(table) {
  function cell(node) {
    const text = wordsOf(node).replace(/^(\d+)\/(\d+)$/, "$1 of $2"); // or it would become a date
    return FORMULA.test(text) && !NUMBER.test(text) ? `'${text}` : text;
  }
  return Array.from(table.rows, (row) => [...row.cells].filter((one) => !one.matches(".plot")).map(cell));
}

// Without the byte-order mark, Excel garbles Chinese.
const csv = (rows) =>
  `\ufeff${rows.map((row) => `${row.map((cell) => `"${cell.replaceAll('"', '""')}"`)}\r\n`).join("")}`;

// Tabs for a spreadsheet, and a table for a document. `navigator.clipboard` is absent over plain http.
function copy(rows, button) {
  const lines = rows.map((row, place) =>
    el(
      "tr",
      {},
      row.map((cell) => el(place ? "td" : "th", {}, cell)),
    ),
  );
  function put(event) {
    event.clipboardData.setData("text/plain", rows.map((row) => row.join("\t")).join("\n"));
    event.clipboardData.setData("text/html", el("table", {}, lines).outerHTML);
    event.preventDefault();
  }
  addEventListener("copy", put);
  fill(button, document.execCommand("copy") ? "Copied" : "Not allowed");
  removeEventListener("copy", put);
  setTimeout(() => fill(button, "Copy"), 1500);
}

// A table that the reader selects is copied without its plots, whose scale would break its rows.
addEventListener("copy", () => {
  document.body.classList.add("copying");
  requestAnimationFrame(() => document.body.classList.remove("copying"));
});

function download(name, extension, content) {
  const file =
    name
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join("-")
      .slice(0, 80) ?? "results";
  const href = URL.createObjectURL(new Blob([content]));
  el("a", { href, download: `${file}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
