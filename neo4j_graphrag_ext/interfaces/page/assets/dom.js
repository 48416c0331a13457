// Building elements. Strings become text nodes, never markup; the page's policy enforces that.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter(Boolean);

function dressed(node, classes, children) {
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (typeof value === "function") node.addEventListener(name, value);
      else if (value != null) node.setAttribute(name, value);
    }
  }
  node.append(...present(children));
  return node;
}

/** el("p.muted", {title: "x", click: handler}, "text", node). Falsy children are skipped. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return dressed(document.createElement(tag), classes, children);
}

const svg = (tag, ...children) =>
  dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), [], children);

const fill = (node, ...children) => node.replaceChildren(...present(children));

/** An element holding the graph's or the model's words, in their own writing direction. */
const prose = (selector, ...children) => el(selector, { dir: "auto" }, children);
const button = (selector, label, click) => el(selector, { type: "button", click }, label);

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (value) => numbers.format(value);
const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const entityCount = (n) => count(n, "entity", "entities");
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const dotted = (...parts) => present(parts).join(" · ");
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const sizeLine = (entities, relationships, claims) =>
  dotted(
    entities > 0 && entityCount(entities),
    relationships > 0 && count(relationships, "relationship"),
    claims > 0 && count(claims, "claim"),
  );

// Never an age: a page may be read long after it was drawn.
const dates = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const dated = (moment) => dates.format(new Date(moment));

const section = (title, ...children) => el("section", el("h3", title), children);
const heading = (title) => el("h2", { tabindex: -1, dir: "auto" }, title);
const problem = (error) => el("p.notice.bad", { role: "alert" }, error.message);

/** A <dl> of the [label, value] pairs that have a value. */
const facts = (...pairs) =>
  el(
    "dl.facts",
    pairs
      .filter((pair) => pair?.[1])
      .map(([label, value]) => [el("dt", label), prose("dd", value)]),
  );

/** Stands in for content that is still loading. */
function later(loading) {
  const holder = el("div", { "aria-busy": true }, el("p.muted", "Loading…"));
  Promise.resolve(loading)
    .catch(problem)
    .then((content) => {
      holder.removeAttribute("aria-busy");
      fill(holder, content);
    });
  return holder;
}

/** A <details> built on opening: evidence nests too widely to load in advance. */
function disclosure(summary, buildBody, open = false) {
  const details = el("details", el("summary", el("span", summary)));
  const build = () => details.append(el("div.opened", later(buildBody())));
  details.open = open;
  if (open) build();
  else details.addEventListener("toggle", build, { once: true });
  return details;
}

/** A list that shows `step` items at a time. `buildPage` turns some items into their contents. */
function loadedList(selector, items, buildPage, step = 25) {
  const [list, more] = [el(selector), button("button.more", "", () => extend(true))];
  const add = (contents, moveFocus) => {
    const added = contents.map((content) => el("li", content));
    list.append(...added);
    const left = items.length - list.children.length;
    more.textContent = `Show more (${number(left)} left)`;
    more.hidden = left === 0;
    if (moveFocus) Object.assign(added[0], { tabIndex: -1 }).focus();
  };
  function extend(moveFocus) {
    const page = buildPage(items.slice(list.children.length, list.children.length + step));
    if (Array.isArray(page)) return add(page, moveFocus);
    more.hidden = true;
    page.then((contents) => add(contents, moveFocus)).catch((error) => list.after(problem(error)));
  }
  extend(false);
  return [list, more];
}

const pagedList = (selector, items, buildItem, step) =>
  loadedList(selector, items, (some) => some.map((item) => buildItem(item)), step);

const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The text, with each of the phrases marked wherever it starts a word. */
function marked(text, phrases) {
  const patterns = present(phrases)
    .toSorted((a, b) => b.length - a.length)
    .map(escapePattern);
  if (!patterns.length) return text;
  const parts = text.split(new RegExp(`(?<!\\p{Script=Latin})(${patterns.join("|")})`, "iu"));
  return parts.map((part, at) => (at % 2 ? el("mark", part) : part));
}

/** A browser may refuse storage, or have none left. The page then only forgets sooner. */
const storage = (area, key) => ({
  load() {
    try {
      return JSON.parse(window[area].getItem(key));
    } catch {
      return null;
    }
  },
  save(value) {
    try {
      window[area].removeItem(key);
      window[area].setItem(key, JSON.stringify(value));
    } catch {}
  },
});
