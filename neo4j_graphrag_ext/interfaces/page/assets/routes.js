// Addresses. "#ID" names a community, finding or record; "#/VIEW/ARGUMENT" names a view.

const linkTo = (id) => `#${encodeURIComponent(id)}`;
const linkToView = (...parts) =>
  `#/${parts.map((part) => encodeURIComponent(String(part).toWellFormed())).join("/")}`;

function currentRoute() {
  const address = location.hash.slice(1);
  if (!address) return { view: hasChat ? "ask" : "item", args: [] };
  try {
    if (!address.startsWith("/")) return { view: "item", args: [decodeURIComponent(address)] };
    const [view, ...args] = address.slice(1).split("/").map(decodeURIComponent);
    return { view, args };
  } catch {
    return { view: "item", args: [address] }; // a stray "%"
  }
}
