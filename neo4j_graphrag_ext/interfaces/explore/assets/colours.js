// Both scales change steadily in lightness, so they can be read with any kind of colour blindness.

const RATING_STOPS = [
  [252, 246, 214],
  [218, 236, 192],
  [159, 213, 190],
  [88, 175, 191],
  [43, 110, 166],
  [33, 50, 114],
];
const DEPTH_STOPS = {
  light: [[250, 250, 250], [226, 223, 238], [184, 172, 225], [122, 94, 190], [66, 37, 125]],
  dark: [[20, 23, 30], [48, 48, 72], [86, 72, 144], [155, 131, 226], [220, 208, 255]],
};
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const depthColour = (depth) => DEPTH_STOPS[darkScheme.matches ? "dark" : "light"][depth];

// Hatching sets a report apart from the rest. If all are extracts, the legend says so instead.
const onlyExtracts = allCommunities.every(({ report }) => report.kind === "extract");

function ratingColour(rating) {
  const position = (Math.min(10, Math.max(0, rating)) / 10) * (RATING_STOPS.length - 1);
  const [low, high] = [RATING_STOPS[Math.floor(position)], RATING_STOPS[Math.ceil(position)]];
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

const ratingChip = ({ report }) =>
  paint(
    el("span.rating", { title: `Rated ${number(report.rating)} of 10` }, number(report.rating)),
    ratingColour(report.rating),
  );

const swatch = (colour) => paint(el("span.swatch"), colour);

function legend(colourBy) {
  const ratings = Array.from({ length: 11 }, (_, rating) => swatch(ratingColour(rating)));
  const kinds = new Set(present(allCommunities.map(kindLabel)));
  return [
    colourBy === "reading"
      ? DEPTH_LABELS.map((label, depth) => el("span", swatch(depthColour(depth)), label))
      : el("span", "Rating 0", el("span.ramp", ratings), "10"),
    sources.size > 0 && el("span", el("span.swatch.cited"), "Cited"),
    el("span", "Area: entities"),
    onlyExtracts
      ? el("span.badge.caution", "All reports are extracts, made without a model")
      : kinds.size > 0 && el("span", el("span.swatch.hatched"), `No model: ${[...kinds].join(", ")}`),
  ];
}
