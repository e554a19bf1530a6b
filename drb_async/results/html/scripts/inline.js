// Emphasis, code, maths and links within a line. An image becomes its description.
// A few tags of emphasis are honoured, without their attributes. Other HTML stays text.

// Every repeat is bounded or stops at its own opening sign, so a long line takes linear time.
const TARGET = String.raw`\((?:[^()]+(?=[()])|\([^()]*\)){0,40}\)`;
// No export escapes "," ":" or ";". After a backslash they are TeX's spaces.
const ESCAPE = String.raw`\\(?<escaped>[!-+\--/<-@\[-\x60{-~])`;
// Exports also write "\[2\]" and "S01\(17\)" for plain brackets, and prices have dollar signs.
const MATHS = [
  String.raw`(?<![\w/])\\\((?:(?!\\[()])[^\n]){1,2000}\\\)`,
  String.raw`\\\[(?=\s|[^\]]{0,200}?(?:\\[a-z]|(?<!\\)[=^_]))(?:(?!\\[\[\]]|\n\s*\n)[^]){1,2000}\\\]`,
  String.raw`\$\$(?=[^$]{0,200}?[\\=^_])(?:(?!\n\s*\n)[^$]){1,2000}\$\$`,
  String.raw`(?<![\w}])\$(?=[^$\n]{0,300}?[\\^_])(?!\d[\d,.]*[kKmMbB]?[\s\u4e00-\u9fff])(?:(?!\]\(|://)[^$\n]){1,300}\$(?!\d)`,
].join("|");
const INLINE = new RegExp(
  [
    `(?<maths>${MATHS})`,
    ESCAPE,
    String.raw`\x60(?<code>[^\x60]+)\x60`,
    String.raw`!\[(?<image>[^\[\]]*)\](?:${TARGET}|\[[^\[\]]*\])`,
    String.raw`(?<embedded>data:image/[\w+.-]{1,20};base64,[\w+/=]+)`,
    String.raw`\[(?<label>(?:[^\[\]]|\[[^\[\]]{0,200}\]){1,1000})\](?<target>${TARGET})`,
    String.raw`(?<bare>https?://(?:[^\s<>()\[\]"|\u3000-\u303f\uff00-\uffef]|\([^\s()]{0,200}\)){1,4000}(?<![.,;:*]))`,
    String.raw`\*\*(?<strong>[^\s*](?:[^*]|\*(?!\*)){0,1000})\*\*`,
    String.raw`(?<![\w*])\*(?<em>[^\s*][^*]{0,1000})(?<!\s)\*(?![\w*])`,
    String.raw`<(?<tag>su[bp]|[biu]|em|strong|small|ins|cite)(?: [^<>]{0,500})?>(?<tagged>(?:(?!</?\k<tag>\b).){1,2000})</\k<tag>>`,
    String.raw`(?<br><br ?/?>)`,
  ].join("|"),
  "dg",
);

function renderInline(parent, text, start, end, write, pattern = INLINE) {
  let at = start;
  for (const found of text.slice(start, end).matchAll(pattern)) {
    write(parent, at, start + found.index);
    at = start + found.index + found[0].length;
    const [kind, inner] = Object.entries(found.groups).find(([, value]) => value !== undefined);
    const [from, to] = found.indices.groups[kind === "tag" ? "tagged" : kind].map((offset) => start + offset);
    const add = (node) => parent.appendChild(node);
    if (kind === "escaped") write(parent, from, to);
    else if (kind === "br") add(el("br"));
    else if (kind === "maths") renderMaths(add(el("code", { class: "maths" })), text, from, to, write);
    else if (kind === "code") write(add(el("code")), from, to);
    else if (kind === "bare") write(add(webLink(inner)), from, to);
    else if (kind === "label") renderInline(add(webLink(urlIn(found.groups.target))), text, from, to, write);
    else if (kind === "embedded" || kind === "image") {
      const description = kind === "image" && inner ? `: ${inner}` : "";
      add(el("span", { class: "image" }, `[image${description}]`));
    } else renderInline(add(el(kind === "tag" ? inner : kind)), text, from, to, write);
  }
  write(parent, at, end);
}

// Maths stays as it was written, unless an export has escaped it as if it were prose: `$\\alpha\_1$`.
function renderMaths(node, text, start, end, write) {
  const source = text.slice(start, end);
  const isEscaped = /^\$/.test(source) && /\\[\\_=]/.test(source) && !/(?<!\\)\\[a-z]/i.test(source);
  node.classList.toggle("display", /^(\$\$|\\\[)/.test(source));
  if (isEscaped) renderInline(node, text, start, end, write, new RegExp(ESCAPE, "dg"));
  else write(node, start, end);
}

// From `(<address> "title")`.
const urlIn = (target) => target.slice(1, -1).split(' "')[0].trim().replace(/^<|>$/g, "");
