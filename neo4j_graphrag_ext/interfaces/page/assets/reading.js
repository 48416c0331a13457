// What an answer read and cited, by community.

const [NOT_READ, SUMMARISED, FEW, MANY, MOST] = [0, 1, 2, 3, 4];
const DEPTH_LABELS = ["Not read", "Only summarised", "Records read: under ¼", "¼ to ¾", "over ¾"];

/** Also a colouring for the map. `turn` is the answer's place in the conversation. */
function readingOf(answer, turn) {
  const homeOf = (id) => answer.homes[id];
  const reports = new Set(answer.read.reports);
  const records = within(answer.read.records, homeOf);
  const summaries = within([...reports, ...answer.read.findings.map(homeOf)], (id) => id);
  const cited = within(answer.sources);

  function read({ id, entity_count, relationship_count, claim_count }) {
    const total = entity_count + relationship_count + claim_count;
    const some = Math.min(total, records.get(id)?.length ?? 0); // a long record has several ids
    if (some) {
      const depth = some < total / 4 ? FEW : some > (3 * total) / 4 ? MOST : MANY;
      return [depth, `${number(some)} of ${number(total)} records read`];
    }
    if (lineage(id).some((above) => reports.has(above.id))) return [SUMMARISED, "Only summarised"];
    return summaries.has(id) ? [SUMMARISED, "Only summarised, in part"] : [NOT_READ, "Not read"];
  }
  return {
    turn,
    colour: (community) => depthColour(read(community)[0]),
    note: (community) => read(community)[1],
    legend: () => [
      DEPTH_LABELS.map((label, depth) => el("span", swatch(depthColour(depth)), label)),
      answer.sources.length > 0 && el("span", el("span.swatch.cited"), "Cited"),
    ],
    citedWithin: (id) => cited.get(id) ?? [],
  };
}

const citation = (turn, { marker, text }) =>
  el("a.citation", { href: linkToView("answer", turn, marker), title: text.slice(0, 300) }, marker);
