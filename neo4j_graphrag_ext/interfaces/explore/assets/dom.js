// Building elements. Strings become text nodes, never markup; the page's policy enforces that.

const byId = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter(Boolean);

/** el("p.muted", {title: "x"}, "text", node): attributes are optional, falsy children skipped. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (value != null) node.setAttribute(name, value);
    }
  }
  node.append(...present(children));
  return node;
}

const fill = (node, ...children) => node.replaceChildren(...present(children));

/** An element holding the graph's or the model's words, in their own writing direction. */
const prose = (selector, ...children) => el(selector, { dir: "auto" }, children);

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const number = (value) => numbers.format(value);
const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const dotted = (...parts) => present(parts).join(" · ");

const section = (title, ...children) => el("section", el("h3", title), children);
const heading = (title) => el("h2", { tabindex: -1, dir: "auto" }, title);

/** A <details> built on opening: evidence nests too widely to build in advance. */
function disclosure(summary, buildBody, open = false) {
  const details = el("details", el("summary", el("span", summary)));
  const build = () => details.append(el("div.opened", buildBody()));
  if (open) {
    details.open = true;
    build();
  } else {
    details.addEventListener("toggle", build, { once: true });
  }
  return details;
}

/** A list that shows `step` items at a time. */
function pagedList(selector, items, buildItem, step = 25) {
  const list = el(selector);
  const more = el("button.more", { type: "button" });
  const extend = () => {
    const shown = list.children.length;
    list.append(...items.slice(shown, shown + step).map((item) => el("li", buildItem(item))));
    const left = items.length - list.children.length;
    more.textContent = `Show more (${number(left)} left)`;
    more.hidden = left === 0;
    return list.children[shown];
  };
  more.addEventListener("click", () => {
    const firstNew = extend();
    firstNew.tabIndex = -1;
    firstNew.focus();
  });
  extend();
  return [list, more];
}
