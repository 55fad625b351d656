// Pointer and keyboard input on cards, and page-wide double-tap suppression.

import { getRelativeRect, moveElement, sprites, zoneRects } from "./cards.js";
import { getElement } from "./dom.js";
import {
  activateCard,
  findOffersUsing,
  findTargets,
  getSelectionWith,
  playOffer,
  renderSelection,
  setSelection,
} from "./moves.js";

/** @import { CardSprite } from "./cards.js" */
/** @import { Offer } from "./types.js" */

const DRAG_THRESHOLD_PIXELS = 9; // a shorter pointer movement is a tap
const DOUBLE_TAP_THRESHOLD = { milliseconds: 300, pixels: 14 };
const cardLayer = getElement("cards");

/** @type {{sprite: CardSprite, id: number, x: number, y: number, isDragging: boolean} | null} */
let activePointer = null;
let wasDragged = false;
let lastTap = { time: -Infinity, x: 0, y: 0 };

// Suppress the second click of a double tap, which would hit whatever the first one uncovered.
addEventListener(
  "click",
  (event) => {
    const { timeStamp: time, clientX: x, clientY: y } = event;
    if (!event.detail) return; // `detail` is 0 for a keyboard activation
    const isNearLastTap = Math.hypot(x - lastTap.x, y - lastTap.y) < DOUBLE_TAP_THRESHOLD.pixels;
    if (isNearLastTap && time - lastTap.time < DOUBLE_TAP_THRESHOLD.milliseconds)
      event.stopPropagation();
    else lastTap = { time, x, y };
  },
  { capture: true },
);

/** @param {Event} event */
function findEventSprite({ target }) {
  return sprites.find(({ element }) => element.contains(/** @type {Node} */ (target)));
}

cardLayer.addEventListener("pointerdown", (event) => {
  const sprite = findEventSprite(event);
  wasDragged = false;
  if (activePointer || sprite?.card.zone !== "hand" || sprite.overridePosition || event.button)
    return;
  activePointer = {
    sprite,
    id: event.pointerId,
    x: event.clientX,
    y: event.clientY,
    isDragging: false,
  };
  sprite.element.setPointerCapture(event.pointerId);
});

cardLayer.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
  if (activePointer?.id !== pointerId) return;
  const { sprite } = activePointer;
  const [deltaX, deltaY] = [clientX - activePointer.x, clientY - activePointer.y];
  if (!activePointer.isDragging && Math.hypot(deltaX, deltaY) < DRAG_THRESHOLD_PIXELS) return;
  const { x, y, width } = sprite.position;
  sprite.overridePosition = { x: x + deltaX, y: y + deltaY, width, rotation: 0, z: 400 };
  if (!activePointer.isDragging) renderSelection(new Map(), getSelectionWith(sprite));
  activePointer.isDragging = true;
  sprite.element.classList.add("dragged");
  moveElement(sprite.element, sprite.overridePosition);
});

for (const eventType of /** @type {const} */ (["pointerup", "pointercancel"])) {
  addEventListener(eventType, ({ pointerId }) => {
    if (activePointer?.id !== pointerId) return;
    const { sprite, isDragging } = activePointer;
    const dropPosition = sprite.overridePosition;
    [activePointer, wasDragged] = [null, isDragging];
    if (!isDragging) return;
    sprite.overridePosition = null;
    sprite.element.classList.remove("dragged");
    const feltRect = getRelativeRect(getElement("felt"));
    const isOverFelt =
      dropPosition &&
      dropPosition.y < Math.max(feltRect.y + feltRect.height, zoneRects.hand.y - 20);
    if (eventType === "pointerup" && dropPosition && isOverFelt && sprites.includes(sprite))
      handleDrop(sprite, dropPosition);
    else renderSelection();
  });
}

/**
 * Play the offer whose target is nearest to `dropPosition`; an offer with no target counts as one
 * card width away. If the nearest offer needs another card, only select `sprite`.
 * @param {CardSprite} sprite
 * @param {{x: number, y: number}} dropPosition
 */
function handleDrop(sprite, { x, y }) {
  const selection = getSelectionWith(sprite);
  /** @type {{offer: Offer, target?: CardSprite, distance: number}[]} */
  const candidates = findOffersUsing(selection).flatMap((offer) => {
    const needsMoreCards = offer.cards.length > selection.length;
    if (!offer.on) return [{ offer, distance: 1 }];
    return findTargets(offer).map((target) => {
      const distance =
        Math.hypot(target.position.x - x, target.position.y - y) / target.position.width;
      return { offer, target, distance: distance + (needsMoreCards ? 0.01 : 0) };
    });
  });
  const [nearest] = candidates.sort((a, b) => a.distance - b.distance);
  if (!nearest) activateCard(sprite);
  else if (nearest.offer.cards.length > selection.length) setSelection(selection);
  else playOffer(nearest.offer, selection, nearest.target);
  renderSelection();
}

cardLayer.addEventListener("click", (event) => {
  const sprite = findEventSprite(event);
  if (sprite && !(wasDragged && event.detail)) activateCard(sprite);
});

getElement("felt").addEventListener("click", () => setSelection([]));

addEventListener("keydown", (event) => {
  if (getElement("table").hidden || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") setSelection([]);
  const offset = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const hand = sprites.filter(({ card }) => card.zone === "hand");
  if (!offset || !hand.length) return;
  const focusedIndex = hand.findIndex(({ element }) => element === document.activeElement);
  hand
    .at(focusedIndex < 0 ? Math.min(0, offset) : (focusedIndex + offset) % hand.length)
    ?.element.focus();
  event.preventDefault();
});
