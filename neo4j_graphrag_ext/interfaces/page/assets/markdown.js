// An answer's text. Links and images stay text, since the graph can steer the model.

const INLINE = /(\[[a-z]\d+(?:[,;]\s*[a-z]\d+)*\]|(?<!\w)\*\*(?!\s)[^*]+(?<!\s)\*\*(?!\w)|`[^`]+`)/;
const LIST_ITEM = /^(\s*)(?:[-*•]|(\d+)[.)])\s+(.*)/s;
const SUBHEADING = /^#{1,6}\s+(.*)/s;
const TABLE_ROW = /^\s*\|(.*)\|\s*$/s;
const TABLE_RULE = /^[\s|:-]+$/;

/** `cite` turns a marker such as "f1" into its citation. */
function formatted(text, cite) {
  const inline = (line) =>
    line.split(INLINE).map((part, position) => {
      if (position % 2 === 0) return part;
      if (part.startsWith("**")) return el("strong", inline(part.slice(2, -2)));
      if (part.startsWith("`")) return el("code", part.slice(1, -1));
      return part.match(/[a-z]\d+/g).map(cite);
    });

  const blocks = [];
  let current;
  const continued = (tag) => {
    if (current?.localName !== tag) blocks.push((current = prose(tag)));
    return current;
  };
  for (const line of text.split(/\r?\n/)) {
    const [item, subheading, row] = [LIST_ITEM, SUBHEADING, TABLE_ROW].map((form) =>
      line.match(form),
    );
    if (!line.trim()) {
      current = undefined;
    } else if (subheading) {
      blocks.push((current = prose("h3", inline(subheading[1]))));
    } else if (item) {
      const entry = el(
        item[1].length > 1 ? "li.nested" : "li",
        { value: item[2] },
        inline(item[3]),
      );
      continued(item[2] ? "ol" : "ul").append(entry);
    } else if (row) {
      const table = continued("table");
      const cells = row[1]
        .split("|")
        .map((cell) => el(table.rows.length ? "td" : "th", inline(cell.trim())));
      if (table.rows.length !== 1 || !TABLE_RULE.test(line)) table.append(el("tr", cells));
    } else {
      const paragraph = continued("p");
      paragraph.append(...present([paragraph.hasChildNodes() && "\n", inline(line)]));
    }
  }
  return blocks.map((block) => (block.localName === "table" ? scrolling(block) : block));
}

const scrolling = (table) => el("div.scrolling", { tabindex: 0 }, table);
