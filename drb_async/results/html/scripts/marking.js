// Shows a report, with any statements that a panel marks in it.

// Fills each statement's `nodes`. `signsFor(statement)` goes after its last word, if it has any here.
function markedArticle(text, task, statements = [], signsFor) {
  // Where spans overlap, as a cell's and its table's do, the shortest has the words.
  const owners = new Int32Array(text.length).fill(-1);
  const size = (place) => statements[place].end - statements[place].start;
  for (const place of [...statements.keys()].sort((a, b) => size(b) - size(a))) {
    owners.fill(place, statements[place].start, statements[place].end);
  }

  const pieces = [];
  const article = el("article", { lang: languageOf(text, task) });
  renderBlocks(article, text, (parent, start, end) => {
    for (let stop = start; start < end; start = stop) {
      while (stop < end && owners[stop] === owners[start]) stop++;
      const statement = statements[owners[start]];
      if (!statement) {
        parent.append(text.slice(start, stop));
        continue;
      }
      const marks = { class: `claim ${statement.outcome}`, "data-claim": statement.numbers[0] };
      const node = parent.appendChild(el("span", marks, text.slice(start, stop)));
      statement.nodes.push(node);
      pieces.push({ start, node });
    }
  });

  let last = -1;
  for (const statement of statements.toSorted((a, b) => a.end - b.end)) {
    while (pieces[last + 1]?.start < statement.end) last++;
    if (
      last < 0 ||
      !statement.end ||
      pieces[last].start + pieces[last].node.firstChild.length <= statement.start
    )
      continue;
    const { node } = pieces[last];
    (node.closest("a") ?? node).after((statement.signs = signsFor(statement)));
  }
  return article;
}

// Passages of a page or a report. Only a line break is stored between two excerpts, so each line stands
// alone, except for the rows of a table.
function passages(text, task) {
  const passage = (lines) => {
    const node = quoted("blockquote", lines, task, { class: "passage" });
    const write = (parent, start, end) => parent.append(lines.slice(start, end));
    renderInline(fill(node), lines, /^\s*(?:#{1,6} |[-*+>] )?/.exec(lines)[0].length, lines.length, write);
    return node;
  };
  return text
    .split(/(?<!^\|.*)\n|\n(?!\|)/m)
    .filter((lines) => lines.trim())
    .map(passage);
}
