// Computes card positions. Constants are in card widths unless their names end in _PIXELS.

/** @import { Card, CardPosition, Rect, ZoneRects } from "./types.js" */

const CARD_HEIGHT = 1.4;
// The top-left area that shows a card's rank and suit, which other cards must not cover.
const CORNER_WIDTH = 0.43;
const CORNER_HEIGHT = 0.78;
const MAX_CARD_WIDTH_PIXELS = 124;
const MIN_UNCOVERED_WIDTH_PIXELS = 46;

/**
 * @param {Card[]} cards
 * @param {ZoneRects} zoneRects
 * @returns {(CardPosition & {isUncovered?: boolean})[]} In the order of `cards`.
 */
export function computeLayout(cards, zoneRects) {
  const countCards = (/** @type {string} */ zone) =>
    cards.filter((card) => card.zone === zone).length;
  const getHandPosition = createHandLayout(countCards("hand"), zoneRects.hand);
  const getPairPosition = createGridLayout(countCards("under"), zoneRects.play, 1.56, 1.7);
  const getRowPosition = createCentreRowLayout(countCards("row"), zoneRects.play);
  return cards.map(({ zone, slot }) => {
    if (zone === "hand") return getHandPosition(slot);
    if (zone === "row") return getRowPosition(slot);
    if (zone === "trump") return getTrumpPosition(zoneRects.stock);
    const cell = getPairPosition(slot);
    const attackPosition = { ...cell, x: cell.x - 0.2 * cell.width, y: cell.y - 0.06 * cell.width };
    return zone === "over" ? getCoveringPosition(attackPosition) : attackPosition;
  });
}

/**
 * Return the position for a card on top of the one at `position`, leaving its corner visible.
 * @param {CardPosition} position
 * @returns {CardPosition}
 */
export function getCoveringPosition({ x, y, width, z }) {
  return { x: x + 0.42 * width, y: y + 0.13 * width, width, rotation: 7, z: z + 1 };
}

/** @param {Rect} rect @returns {CardPosition} */
export function getCentrePosition(
  rect,
  width = Math.min(rect.height / 1.7, MAX_CARD_WIDTH_PIXELS * 0.8),
) {
  return { x: rect.x + rect.width / 2, y: rect.y + rect.height / 2, width, rotation: 0, z: 90 };
}

/** @param {Rect} stockRect @returns {CardPosition} */
function getTrumpPosition(stockRect) {
  const { x, y } = getCentrePosition(stockRect);
  return { x, y: y - 0.76 * stockRect.height, width: stockRect.height, rotation: 0, z: 1 };
}

/**
 * Return the grid dimensions that give the widest cards. More rows must gain over 8% in width.
 * @param {number} cardCount
 * @param {(columnCount: number, rowCount: number) => number} getCardWidth
 */
function findBestGrid(cardCount, getCardWidth) {
  let best = { rowCount: 1, columnCount: cardCount, width: 0 };
  for (let rowCount = 1; rowCount <= Math.min(cardCount, 6); rowCount++) {
    const columnCount = Math.ceil(cardCount / rowCount);
    const width = Math.min(MAX_CARD_WIDTH_PIXELS, getCardWidth(columnCount, rowCount));
    if (width > best.width * 1.08) best = { rowCount, columnCount, width };
  }
  return best;
}

/**
 * Return the row index of `slot`, and its offset in columns from the centre of that row.
 * @param {number} slot
 * @param {number} cardCount
 */
function locateSlot(slot, cardCount, columnCount = cardCount) {
  const rowIndex = Math.floor(slot / columnCount);
  return {
    rowIndex,
    columnOffset:
      (slot % columnCount) - (Math.min(columnCount, cardCount - rowIndex * columnCount) - 1) / 2,
  };
}

/**
 * Lay out one row as a fan, or several as straight rows. The last row overflows the viewport.
 * @param {number} cardCount
 * @param {Rect} rect
 * @returns {(slot: number) => CardPosition}
 */
function createHandLayout(cardCount, rect) {
  const { rowCount, columnCount, width } = findBestGrid(cardCount, (columns, rows) =>
    Math.min(
      rect.width / (1 + (columns - 1) * CORNER_WIDTH + (rows === 1 ? 0.3 : 0)),
      rect.height / (rows === 1 ? 1.42 : rows * CORNER_HEIGHT + 0.25),
    ),
  );
  const isFan = rowCount === 1;
  const availableWidth = rect.width - width * (isFan ? 1.3 : 1);
  const spacing = Math.min(0.8 * width, availableWidth / Math.max(1, columnCount - 1));
  const visibleHeight = width * (isFan ? 1.26 : rowCount * CORNER_HEIGHT + 0.1);
  const top = rect.y + rect.height - visibleHeight;
  return (slot) => {
    const { rowIndex, columnOffset } = locateSlot(slot, cardCount, columnCount);
    const arcOffset = isFan ? (columnOffset * spacing) / Math.max(rect.width, 5 * width) : 0;
    return {
      x: rect.x + rect.width / 2 + columnOffset * spacing,
      y: top + width * (CARD_HEIGHT / 2 + rowIndex * CORNER_HEIGHT + 1.1 * arcOffset ** 2),
      width,
      rotation: 22 * arcOffset,
      z: 200 + slot,
    };
  };
}

/**
 * Lay out a grid centred in `rect`. `cellWidth` and `cellHeight` are in card widths.
 * @param {number} cardCount
 * @param {Rect} rect
 * @param {number} cellWidth
 * @param {number} cellHeight
 * @returns {(slot: number) => CardPosition}
 */
function createGridLayout(cardCount, rect, cellWidth, cellHeight) {
  const overflow = { x: Math.max(0, 1 - cellWidth), y: Math.max(0, CARD_HEIGHT - cellHeight) };
  const { rowCount, columnCount, width } = findBestGrid(cardCount, (columns, rows) =>
    Math.min(
      rect.width / (columns * cellWidth + overflow.x),
      rect.height / (rows * cellHeight + overflow.y),
      rect.width / 3.1,
    ),
  );
  const centre = getCentrePosition(rect);
  return (slot) => {
    const { rowIndex, columnOffset } = locateSlot(slot, cardCount, columnCount);
    const y = centre.y + (rowIndex - (rowCount - 1) / 2) * cellHeight * width;
    return {
      x: centre.x + columnOffset * cellWidth * width,
      y,
      width,
      rotation: 0,
      z: 10 + 2 * slot,
    };
  };
}

/**
 * Lay out cards side by side, or overlapping if they would be under MIN_UNCOVERED_WIDTH_PIXELS.
 * @param {number} cardCount
 * @param {Rect} rect
 */
function createCentreRowLayout(cardCount, rect) {
  const getSpacedPosition = createGridLayout(cardCount, rect, 1.12, 1.52);
  if (cardCount && getSpacedPosition(0).width < MIN_UNCOVERED_WIDTH_PIXELS)
    return createGridLayout(cardCount, rect, 0.5, 0.86);
  return (/** @type {number} */ slot) => ({ ...getSpacedPosition(slot), isUncovered: true });
}
