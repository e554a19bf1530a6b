// A report's headings, lists, tables, quotes and code. It works on offsets, since claims are offsets.
// `write(parent, start, end)` puts that part of the text into an element.

const LINE_BREAK = /\r\n?|\n|$/g;
const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})\s*(\S*)/;
const RULE = /^\s*([-*_=])(?: ?\1){2,}\s*$/;
const HEADING = /^\ufeff? {0,3}(#{1,6})[ \t]+/;
const ITEM = /^([ \t]*)(?:[-*+•][ \t]+|(\d{1,9})\\?[.)][ \t]+)/;
const QUOTE = /^\s*>[> ]*/;
const DEEPEST_LIST = 8;

// Lines may break inside maths, and some exports break them inside a link's words.
// The copy without those breaks has the same length.
function linesOf(article) {
  const unbroken = new RegExp(String.raw`\[[^[\]]{1,500}\](?=\(http)|${MATHS}`, "g");
  const text = article.replace(unbroken, (whole) => whole.replace(/[\r\n]/g, " "));
  let start = 0;
  return Array.from(text.matchAll(LINE_BREAK), (found) => {
    const line = { start, end: found.index, text: text.slice(start, found.index) };
    start = found.index + found[0].length;
    return line;
  });
}

const isTableRule = (line) =>
  line?.text.includes("|") && line.text.includes("-") && /^[\s|:-]+$/.test(line.text);

function renderBlocks(root, text, write) {
  const lines = linesOf(text);
  const add = (tag, parent = root) => parent.appendChild(el(tag));
  const words = (parent, start, end) => renderInline(parent, text, start, end, write);
  let open = null; // the paragraph, item or quote that the next line continues
  let lists = [];
  let isWrapped = false;

  function item(indent, number) {
    const tag = number ? "ol" : "ul";
    while (lists.length > 1 && lists.at(-1).indent > indent) lists.pop();
    const last = lists.at(-1);
    if (last && (lists.length > DEEPEST_LIST || indent < last.indent + 2)) {
      if (last.node.localName === tag) return add("li", last.node);
      lists.pop();
    }
    lists.push({ indent, node: add(tag, lists.at(-1)?.node.lastChild) });
    return add("li", lists.at(-1).node);
  }

  function table(at) {
    const body = add("table", root.appendChild(el("div", { class: "scroll", tabindex: 0 })));
    const first = at;
    for (; lines[at]?.text.includes("|"); at++) {
      if (isTableRule(lines[at])) continue;
      const row = add("tr", body);
      for (const [start, end] of cellsOf(lines[at])) words(add(at === first ? "th" : "td", row), start, end);
    }
    return at - 1;
  }

  function code(at, fence) {
    let last = at + 1;
    while (last < lines.length && !lines[last].text.trimStart().startsWith(fence)) last++;
    if (last > at + 1) write(add("pre"), lines[at + 1].start, lines[last - 1].end);
    return last;
  }

  for (let at = 0; at < lines.length; at++) {
    const { start, end, text: line } = lines[at];
    const before = open;
    let found;
    open = null;
    if (!line.trim()) continue;
    if ((found = ITEM.exec(line)) && !RULE.test(line)) {
      open = item(found[1].replaceAll("\t", "    ").length, found[2]);
      if (found[2]) open.value = Number(found[2]);
      words(open, start + found[0].length, end);
      continue;
    }
    if ((found = FENCE.exec(line))) {
      // Models often put a whole report inside a fence for Markdown, and it is still prose.
      if (/^(markdown|md)$/i.test(found[2])) isWrapped = true;
      else if (isWrapped && !found[2]) isWrapped = false;
      else at = code(at, found[1]);
    } else if (RULE.test(line)) {
      add("hr");
    } else if ((found = HEADING.exec(line))) {
      words(add(`h${Math.min(found[1].length + 1, 6)}`), start + found[0].length, end);
    } else if (line.includes("|") && isTableRule(lines[at + 1])) {
      at = table(at);
    } else {
      const quote = QUOTE.exec(line)?.[0] ?? "";
      const continues = before && (before.localName === "blockquote") === Boolean(quote);
      const parent = /^\s\s/.test(line) ? lists.at(-1)?.node.lastChild : undefined;
      open = continues ? before : add(quote ? "blockquote" : "p", parent);
      if (continues) add("br", open);
      words(open, start + quote.length, end);
      if (continues || parent) continue;
    }
    lists = [];
  }
}

function cellsOf({ start, text }) {
  const cells = [];
  let from = 0;
  for (const bar of text.matchAll(/\\\((?:(?!\\[()]).){1,500}\\\)|(?<!\\)\||$/g)) {
    if (bar[0].length > 1) continue; // maths has bars of its own
    const isOutside = from === 0 || !bar[0];
    if (!isOutside || text.slice(from, bar.index).trim()) cells.push([start + from, start + bar.index]);
    from = bar.index + 1;
  }
  return cells;
}
