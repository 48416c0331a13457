// Each scale changes steadily in lightness, so it can be read with any kind of colour blindness.

const RATING_STOPS = {
  light: [
    [244, 247, 246],
    [218, 238, 232],
    [168, 218, 212],
    [104, 184, 196],
    [44, 112, 160],
    [30, 58, 120],
  ],
  dark: [
    [28, 32, 40],
    [30, 48, 60],
    [32, 72, 90],
    [38, 104, 124],
    [92, 176, 184],
    [178, 230, 220],
  ],
};
const DEPTH_STOPS = {
  light: [
    [255, 255, 255],
    [232, 233, 240],
    [217, 214, 251],
    [170, 164, 242],
    [84, 74, 204],
  ],
  dark: [
    [17, 19, 26],
    [36, 38, 56],
    [56, 54, 104],
    [84, 78, 168],
    [178, 172, 250],
  ],
};
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const scheme = () => (darkScheme.matches ? "dark" : "light");
const depthColour = (depth) => DEPTH_STOPS[scheme()][depth];

function ratingColour(rating) {
  const stops = RATING_STOPS[scheme()];
  const position = (Math.min(10, Math.max(0, rating)) / 10) * (stops.length - 1);
  const [low, high] = [stops[Math.floor(position)], stops[Math.ceil(position)]];
  return low.map((value, channel) => Math.round(value + (high[channel] - value) * (position % 1)));
}

/** Sets --fill, and --on-fill to whichever of black and white contrasts more with it. */
function paint(node, colour) {
  const [red, green, blue] = colour.map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  node.style.setProperty("--fill", `rgb(${colour})`);
  node.style.setProperty("--on-fill", luminance > 0.18 ? "#000" : "#fff");
  return node;
}

const swatch = (colour) => paint(el("span.swatch"), colour);
const ratingChip = ({ rating }) =>
  paint(
    el("span.rating", { title: `Importance ${number(rating)} of 10` }, number(rating)),
    ratingColour(rating),
  );

// A colouring gives each tile's colour and note together with the legend, so the two cannot differ.

const byRating = {
  colour: ({ rating }) => ratingColour(rating),
  note: () => "",
  legend() {
    const ramp = Array.from({ length: 11 }, (_, rating) => swatch(ratingColour(rating)));
    return el("span", "Importance 0", el("span.ramp", ramp), "10");
  },
};

/** `groups` is from `within`. */
const byHits = (groups, one, many, none) => ({
  colour: ({ id }) => depthColour(groups.has(id) ? MANY : NOT_READ),
  note: ({ id }) => groups.has(id) && count(groups.get(id).length, one, many),
  legend: () => [
    el("span", swatch(depthColour(MANY)), `Has ${many}`),
    el("span", swatch(depthColour(NOT_READ)), none),
  ],
});
