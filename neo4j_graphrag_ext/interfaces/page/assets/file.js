// Data from the file that `explore` wrote: the views of views.py, answered from its snapshot.

const NOT_IN_FILE = "This file does not hold it. `graphrag-ext serve` shows the whole index.";
const MOST_HITS = 200;
const CONTINUED = " (continued): "; // in each later line of a long record
const isFirstLine = ({ text }) => !text.includes(CONTINUED);

const absent = () =>
  Object.assign(
    new Error(
      index.omits
        ? NOT_IN_FILE
        : "The index has nothing at this address. A refresh may have replaced it.",
    ),
    { status: 404 },
  );

function required(found) {
  if (!found) throw absent();
  return found;
}

let held;
/** Built on first use, which the first view seldom is. */
function contents() {
  if (held) return held;
  const records = snapshot.records;
  const names = new Map(
    records.filter(({ kind }) => kind === "entity").map(({ key, name }) => [key, name]),
  );
  for (const record of records) {
    const ends = present([record.source, record.target]);
    record.names = Object.fromEntries(ends.map((key) => [key, names.get(key)]));
  }
  const findings = Object.values(snapshot.reports).flatMap((report) => report.findings);
  return (held = { records, findings, byId: byItsId([...records, ...findings]) });
}

/** Those that cite one of the records, or cite a finding that does. */
const findingsOver = (records) => {
  const cited = new Set(records.map(({ id }) => id));
  const deepestFirst = contents().findings.toSorted(
    (a, b) => lineage(b.community_id).length - lineage(a.community_id).length,
  );
  return deepestFirst.filter(
    ({ id, evidence }) => evidence.some((each) => cited.has(each)) && cited.add(id),
  );
};

/** All of a community's children, or none: a map of some would mislead. */
function childrenInFile(id) {
  const children = snapshot.communities.filter(({ parent_id }) => parent_id === id);
  return children.length === communities.get(id).child_count ? children : [];
}

const FILE_VIEWS = {
  area({ id }) {
    const path = lineage(id ?? index.root_id);
    const zoomed = (
      path.findLast((each) => childrenInFile(each.id).length) ?? communities.get(index.root_id)
    ).id;
    const children = childrenInFile(zoomed);
    return {
      zoomed,
      below: [...children, ...children.flatMap((child) => childrenInFile(child.id))],
    };
  },
  report: ({ id }) => ({
    report: required(Object.hasOwn(snapshot.reports, id) && snapshot.reports[id]),
    members: snapshot.records
      .filter((each) => each.kind === "entity" && each.community_id === id && isFirstLine(each))
      .map(({ key, name }) => [key, name]),
    children: childrenInFile(id).map((child) => child.id),
  }),
  evidence({ id: ids }) {
    const found = present(ids.map((id) => contents().byId.get(id)));
    return {
      findings: found.filter(({ id }) => !isRecordId(id)),
      records: found.filter(({ id }) => isRecordId(id)),
    };
  },
  record({ id }) {
    const record = required(contents().byId.get(id));
    return { record, findings: findingsOver([record]) };
  },
  chunks: ({ id }) =>
    snapshot.chunks[id] ?? {
      chunks: [],
      note: "This file does not hold the text of these chunks. `graphrag-ext serve` shows it.",
    },
  entity({ key }) {
    const { records } = contents();
    const lines = records.filter((record) => record.kind === "entity" && record.key === key);
    const entity = required(lines.find(isFirstLine) ?? lines[0]);
    const rest = lines
      .filter((line) => line !== entity)
      .map(({ text }) => text.split(CONTINUED)[1]);
    const about = records.filter(
      (each) => [each.source, each.target].includes(key) && isFirstLine(each),
    );
    return {
      entity: { ...entity, text: present([entity.text, rest]).join(" ") },
      about,
      total: about.length,
      findings: findingsOver([...lines, ...about]),
    };
  },
  search({ term: terms }) {
    const holds = holdingAll(terms);
    const isNamed = ({ name }) => Boolean(name) && holds(name);
    const records = contents().records.filter(({ text, values }) => holds(dotted(text, values)));
    // The shortest name that matches is the nearest to what was typed.
    const named = records.filter(isNamed).sort((a, b) => a.name.length - b.name.length);
    const found = {
      reports: Object.values(snapshot.reports)
        .filter(({ title, summary }) => holds(`${title} ${summary}`))
        .map((report) => report.community_id),
      findings: contents().findings.filter(({ text }) => holds(text)),
      records: [...named, ...records.filter((record) => !isNamed(record))],
    };
    const more = sum(Object.values(found), (hits) => hits.splice(MOST_HITS).length) > 0;
    return { ...found, more };
  },
  "left-out": () => snapshot.left_out,
};

const fromFile = (view, args) => required(FILE_VIEWS[view])(args);
