// Addresses. "#ID" names a community, finding or record; "#/VIEW/ARGUMENT" names a view.

const linkTo = (id) => `#${encodeURIComponent(id)}`;
const linkToView = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

function currentRoute() {
  const address = location.hash.slice(1);
  if (!address) return answer ? { view: "answer", args: [] } : { view: "item", args: [root.id] };
  try {
    if (!address.startsWith("/")) return { view: "item", args: [decodeURIComponent(address)] };
    const [view, ...args] = address.slice(1).split("/").map(decodeURIComponent);
    return { view, args };
  } catch {
    return { view: "item", args: [address] }; // a stray "%"
  }
}

const communityLink = (community) => [
  el("a", { href: linkTo(community.id), dir: "auto" }, titleOf(community)),
  kindBadge(community),
];
