// The page's data. `load(view, arguments)` gives the same from a server as from the file that
// `explore` wrote: views.py defines each view, and file.js answers them from the snapshot.

const snapshot = JSON.parse(byId("snapshot").text);
const isServed = snapshot === null;
const hasChat = isServed || Boolean(snapshot.answer);

/** The index's name, sizes and dates, as of the last load. */
let index = {};
/** Every community heard of so far. A view brings those that it names, and all above them. */
const communities = new Map();

function remember(data) {
  index = data.index ?? index;
  for (const community of data.communities ?? []) communities.set(community.id, community);
  return data;
}

const load = async (view, args = {}) =>
  remember(await (isServed ? fromServer(view, args) : fromFile(view, args)));

/** The communities from the root down to the one with this id. */
function lineage(id) {
  const community = communities.get(id);
  return community ? [...lineage(community.parent_id), community] : [];
}

/** For each community's id, those of the items that lie in it or below it. */
function within(items, homeOf = (item) => item.community_id) {
  const groups = new Map();
  for (const item of items) {
    for (const { id } of lineage(homeOf(item))) {
      if (!groups.has(id)) groups.set(id, []);
      groups.get(id).push(item);
    }
  }
  return groups;
}

const largestFirst = (some) => some.toSorted((a, b) => b.entity_count - a.entity_count);
const titleOf = ({ title, parent_id }) =>
  title.trim() || (parent_id ? "Untitled report" : `All of ${index.name}`);

const KIND_NOTICES = {
  extract: "This report is an extract of the records, made without a model.",
  "stand-in":
    "No model has written this report yet, so an extract of the records stands in for it.",
};
const FRESHNESS_NOTICES = {
  behind: "Records have been added since this report was written. Questions already find them.",
  void: "Text that this report rested on has gone, so an extract stands in until it is rewritten.",
};

/** What sets a report apart from the index's others, and why. */
function flagOf({ kind, freshness }) {
  if (FRESHNESS_NOTICES[freshness]) return [freshness, FRESHNESS_NOTICES[freshness]];
  return KIND_NOTICES[kind] && !index.only_extracts ? [kind, KIND_NOTICES[kind]] : [];
}

function flagBadge(community) {
  const [flag, notice] = flagOf(community);
  return flag && el("span.badge.caution", { title: notice }, flag);
}

function communityLink(id) {
  const community = communities.get(id);
  if (!community) return null;
  return [el("a", { href: linkTo(id), dir: "auto" }, titleOf(community)), flagBadge(community)];
}
