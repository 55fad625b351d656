// Rasterises the page's SVG card symbols onto canvases. As inline SVG, each card would be dozens
// of elements whose styles are recalculated whenever it moves.

/** @type {Map<string, Path2D>} */
const pathCache = new Map();

/**
 * @param {string} symbolId The SVG symbol of a card face or back.
 * @param {number} maxWidth The largest displayed width, in CSS pixels.
 */
export function createCardCanvas(symbolId, maxWidth = 124) {
  const canvas = document.createElement("canvas");
  const scale = (maxWidth * Math.min(Math.max(devicePixelRatio, 1.5), 2.5)) / 100;
  [canvas.width, canvas.height] = [100 * scale, 140 * scale];
  canvas.dataset.art = symbolId;
  canvas.ariaHidden = "true";
  // `willReadFrequently` selects a software canvas, so a card drawn once needs no GPU surface.
  const context = /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
  context.scale(scale, scale);
  context.clip(createRoundedRect(0, 0, 100, 140, 10));
  drawSvgChildren(context, document.getElementById(symbolId));
  return canvas;
}

/** @param {CanvasRenderingContext2D} context @param {Element | null} parent */
function drawSvgChildren(context, parent) {
  for (const child of parent?.children ?? []) {
    const getAttribute = (/** @type {string} */ name) => child.getAttribute(name) ?? "";
    if (child.tagName === "g") {
      const [a, b, c, d, e, f] = getAttribute("transform").slice("matrix(".length, -1).split(" ");
      context.save();
      context.transform(+a, +b, +c, +d, +e, +f);
      drawSvgChildren(context, child);
      context.restore();
      continue;
    }
    const [x, y, width, height, radius] = ["x", "y", "width", "height", "rx"].map(
      (name) => +getAttribute(name),
    );
    const path =
      child.tagName === "use"
        ? getPath(getAttribute("href"))
        : createRoundedRect(x, y, width, height, radius);
    if (getAttribute("fill") !== "none") {
      context.fillStyle = getAttribute("fill");
      context.fill(path);
    }
    if (getAttribute("stroke")) {
      [context.strokeStyle, context.lineWidth] = [
        getAttribute("stroke"),
        +getAttribute("stroke-width"),
      ];
      context.stroke(path);
    }
  }
}

/** @param {string} href */
function getPath(href) {
  const path =
    pathCache.get(href) ?? new Path2D(document.querySelector(href)?.getAttribute("d") ?? "");
  pathCache.set(href, path);
  return path;
}

/** Safari before 16 has no `roundRect`. @param {number[]} dimensions */
function createRoundedRect(...[x, y, width, height, radius]) {
  const [path, right, bottom] = [new Path2D(), x + width, y + height];
  path.moveTo(x + radius, y);
  path.arcTo(right, y, right, bottom, radius);
  path.arcTo(right, bottom, x, bottom, radius);
  path.arcTo(x, bottom, x, y, radius);
  path.arcTo(x, y, right, y, radius);
  return path;
}
