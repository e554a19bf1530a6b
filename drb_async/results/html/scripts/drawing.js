// A chart as an SVG file that stands alone: light, and of one size whatever the screen is.

const SVG = "http://www.w3.org/2000/svg";
const PAINT = [
  ...["fill", "fill-opacity", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "opacity"],
  ...["paint-order", "font-size", "font-weight", "text-anchor"],
];
const [EDGE, ROW, TOP] = [16, 26, 66]; // pixels

// `draw(page)` adds the marks with `page.text` and `page.plot`, and returns the note that goes under the title.
function drawing(title, draw) {
  function add(parent, node, attributes) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    return parent.appendChild(node);
  }
  const shape = (parent, tag, attributes) => add(parent, document.createElementNS(SVG, tag), attributes);
  // It stands in the page for a moment, where its styles apply and its text can be measured.
  const root = shape(document.body, "svg", { class: "drawing", "font-family": "Arial, sans-serif" });
  const marks = shape(root, "g", {});
  const page = {
    // Returns where the text ends.
    text(words, x, y, kind = "") {
      const node = shape(marks, "text", { x, y, class: `words ${kind}` });
      node.textContent = words;
      return x + node.getComputedTextLength();
    },
    plot: (svg, x, y, width, height) =>
      add(marks, svg.cloneNode(true), { x, y, width, height, overflow: "visible" }),
  };
  page.text(title, EDGE, 26, "heading");
  page.text(draw(page), EDGE, 45, "soft");
  for (const node of marks.querySelectorAll("text, line, rect, circle")) {
    const style = getComputedStyle(node);
    for (const name of PAINT) node.setAttribute(name, style.getPropertyValue(name));
  }
  const box = marks.getBBox();
  const [width, height] = [box.x + box.width, box.y + box.height].map((end) => Math.ceil(end + EDGE));
  root.prepend(shape(root, "rect", { width, height, fill: "white" }));
  add(document.body, root, { width, height, viewBox: `0 0 ${width} ${height}` }).remove();
  return new XMLSerializer().serializeToString(root);
}

// Returns where the widest text ends.
const drawColumn = (page, texts, x, kind) =>
  Math.max(...texts.map((text, row) => page.text(text, x, TOP + (row + 1) * ROW - 2, kind)));

// Each panel is {title, values, strips, scale}, with a value and a strip for each name.
function drawStrips(page, names, panels, width) {
  let x = drawColumn(page, names, EDGE) + EDGE;
  for (const { title, values, strips, scale } of panels) {
    const end = page.text(title, x, TOP, "bold");
    x = drawColumn(page, values, x) + EDGE;
    strips.forEach((strip, row) => page.plot(strip, x, TOP + row * ROW + 7, width, ROW));
    page.plot(scale, x, TOP + names.length * ROW + 9, width, ROW);
    x = Math.max(end, x + width) + 2 * EDGE;
  }
}

const all = (node, selector) => [...node.querySelectorAll(selector)];

function drawRanking(page, table) {
  const [title, ...values] = all(table, "tr > :nth-child(3)").map(wordsOf);
  const panel = { title, values, strips: all(table, ".strip"), scale: table.querySelector(".scale") };
  drawStrips(page, all(table, "tbody th").map(wordsOf), [panel], 400);
  return "With 95% intervals.";
}

function drawPanels(page, figure) {
  const panels = all(figure, ".panel").map((panel) => ({
    title: wordsOf(panel.querySelector("h4")),
    values: all(panel, ".value").map(wordsOf),
    strips: all(panel, ".strip"),
    scale: panel.querySelector(".scale"),
  }));
  drawStrips(page, all(figure, ".panel:first-child .name").map(wordsOf), panels, 160);
  return wordsOf(figure.querySelector(".note"));
}

function drawScatter(page, figure) {
  const [left, width, height] = [EDGE + 34, 600, 270];
  page.plot(figure.querySelector(".cloud"), left, TOP + ROW, width, height);
  drawColumn(page, all(figure, "tbody th").map(wordsOf), left + width + 2 * EDGE);
  return wordsOf(figure.querySelector(".note"));
}
