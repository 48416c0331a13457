// Treemap layout: fill the rectangle strip by strip, each as near to squares as it can be.

/** One {x, y, width, height} per weight. Weights are positive and come largest first. */
function treemap(weights, { x, y, width, height }) {
  const scale = (width * height) / sum(weights, (weight) => weight);
  const areas = weights.map((weight) => weight * scale);
  const boxes = [];
  while (areas.length) {
    const side = Math.min(width, height);
    const strip = [areas.shift()];
    while (areas.length && worstAspect([...strip, areas[0]], side) <= worstAspect(strip, side)) {
      strip.push(areas.shift());
    }
    const thickness = sum(strip, (area) => area) / side;
    const upright = width >= height;
    let offset = 0;
    for (const area of strip) {
      const length = area / thickness;
      boxes.push(
        upright
          ? { x, y: y + offset, width: thickness, height: length }
          : { x: x + offset, y, width: length, height: thickness },
      );
      offset += length;
    }
    if (upright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

function worstAspect(strip, side) {
  const thicknessSquared = (sum(strip, (area) => area) / side) ** 2;
  return Math.max(strip[0] / thicknessSquared, thicknessSquared / strip.at(-1));
}
