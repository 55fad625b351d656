// Card elements and their animation. Diffing consecutive scenes determines which cards moved.

import { createCardCanvas } from "./card-canvas.js";
import { createElement, getElement, reducedMotionQuery } from "./dom.js";
import { computeLayout, getCentrePosition, getCoveringPosition } from "./layout.js";
import { getSeatElement } from "./seats.js";

/** @import { Card, CardPosition, Game, Rect, ZoneRects } from "./types.js" */

/**
 * @typedef {object} CardSprite A card with its element and position.
 * @property {Card} card
 * @property {HTMLButtonElement} element
 * @property {CardPosition} position The position computed from the scene.
 * @property {CardPosition | null} overridePosition Set during a drag or an unacknowledged move.
 */

const EXIT_DELAY_MS = 850; // how long the cards of a finished bout stay visible
export const MOVE_DURATION_MS = 240;
const DEAL_DURATION_MS = 900;
const cardLayer = getElement("cards");

/** In the order of `Game.cards`. @type {CardSprite[]} */
export let sprites = [];
/** @type {ZoneRects} */
export let zoneRects;
/** @type {Map<number, CardPosition>} */
let seatPositions;
/** @type {WeakMap<Element, {transform: string, z: number, isNew: boolean}>} */
const appliedStyles = new WeakMap();
/**
 * For each card that has left the table but is still displayed, the callback that starts its exit.
 * @type {Set<() => void>}
 */
const pendingExits = new Set();

/**
 * Return the bounds of `element` relative to the card layer.
 * @param {Element} element
 * @returns {Rect}
 */
export function getRelativeRect(element) {
  const [layerRect, { x, y, width, height }] = [cardLayer, element].map((node) =>
    node.getBoundingClientRect(),
  );
  return { x: x - layerRect.x, y: y - layerRect.y, width, height };
}

/** @param {CardPosition} position */
function formatTransform({ x, y, width, rotation }) {
  return `translate(${x - 50}px, ${y - 70}px) rotate(${rotation}deg) scale(${width / 100})`;
}

/** @param {HTMLElement} element @param {CardPosition} position */
export function moveElement(element, position, delay = 0) {
  const [previous, transform] = [appliedStyles.get(element), formatTransform(position)];
  if (previous?.transform === transform && previous.z === position.z && !previous.isNew) return;
  appliedStyles.set(element, { transform, z: position.z, isNew: false });
  const { style } = element;
  [style.transform, style.zIndex] = [transform, String(position.z)];
  style.transitionDelay = `${previous?.isNew ? 0 : delay}ms`;
  // A CSS transition on a new element would need a forced reflow, so use `animate` instead.
  if (previous?.isNew && !reducedMotionQuery.matches && previous.transform !== transform) {
    const timing = { delay, duration: MOVE_DURATION_MS, easing: "cubic-bezier(0.2, 0.8, 0.3, 1)" };
    const keyframes = { transform: [previous.transform, transform] };
    element.animate(keyframes, { ...timing, fill: "backwards" });
  }
}

/** Update `zoneRects` and `seatPositions`. Call it after any layout change. @param {Game} game */
export function measureTable(game) {
  const stockPile = getElement("stock").firstElementChild ?? getElement("stock");
  zoneRects = {
    hand: getRelativeRect(getElement("hand")),
    play: getRelativeRect(getElement("play")),
    stock: getRelativeRect(stockPile),
  };
  seatPositions = new Map(
    game.seats.map(({ seat }) => [
      seat,
      getCentrePosition(getRelativeRect(getSeatElement(seat)), 26),
    ]),
  );
}

/**
 * Move `sprite` to its position, raised if it is selected or playable.
 * @param {CardSprite} sprite
 */
export function positionSprite({ element, position, overridePosition }, delay = 0) {
  const liftRatio = element.matches(".picked") ? 0.16 : element.matches(".playable") ? 0.07 : 0;
  moveElement(
    element,
    overridePosition ?? { ...position, y: position.y - liftRatio * position.width },
    delay,
  );
}

/**
 * Reconcile `sprites` with `game`, and schedule the exit of every card that is no longer in it.
 * @param {Game} game
 * @param {Game | null} previousGame The displayed state, or null if it was of another deal.
 * @returns {Map<CardSprite, number>} Each sprite's animation delay, in milliseconds.
 */
export function reconcileSprites(game, previousGame) {
  const stockPosition = getCentrePosition(zoneRects.stock, zoneRects.stock.height);
  if (!previousGame) cardLayer.replaceChildren();
  const previousSprites = previousGame ? sprites : [];
  const newPlays = game.plays.filter(({ step }) => previousGame && step > previousGame.step);
  const playedCards = newPlays.flatMap((play) => play.cards.map((card) => ({ ...play, card })));
  if (playedCards.length) flushPendingExits();
  const matchedSprites = matchSprites(
    game,
    previousSprites,
    playedCards.map(({ card }) => card.card),
  );
  const positions = computeLayout(game.cards, zoneRects);

  /** @type {Map<CardSprite, number>} */
  const delays = new Map();
  const exitingSprites = previousSprites.filter((sprite) => !matchedSprites.includes(sprite));
  const isTableCleared = exitingSprites.some(({ card }) => !["hand", "trump"].includes(card.zone));
  let drawnCount = 0;
  sprites = game.cards.map((card, index) => {
    const existingSprite = matchedSprites[index];
    const hasMoved = !existingSprite || existingSprite.card.zone !== card.zone;
    const play = hasMoved
      ? removeFirst(playedCards, (played) => played.card.card === card.card)
      : undefined;
    const origin = (play && seatPositions.get(play.seat)) ?? stockPosition;
    const sprite =
      existingSprite ?? createSprite(card, previousGame || !game.step ? origin : positions[index]);
    if (hasMoved) sprite.overridePosition = null;
    const isDrawn =
      !existingSprite && !play && (previousGame || !game.step) && card.zone !== "trump";
    const waitsForExit = isTableCleared && !play && (hasMoved || card.zone !== "hand");
    const drawIndex = isDrawn ? drawnCount++ : 0;
    const delay =
      (waitsForExit ? EXIT_DELAY_MS * 0.7 : 0) +
      Math.min(DEAL_DURATION_MS, drawIndex * (previousGame ? 70 : 110));
    delays.set(sprite, reducedMotionQuery.matches ? 0 : delay);
    if (isDrawn && !reducedMotionQuery.matches) scheduleReveal(sprite, delay + 40);
    sprite.position = positions[index];
    updateSprite(sprite, card, positions[index].isUncovered);
    return sprite;
  });
  sortNewElements();

  // Cards that were played and left the table between two scenes, so that no scene contains them.
  const transientPlays = playedCards.map(({ card, seat, on: targetNotation }) => {
    const handSprite = removeFirst(
      exitingSprites,
      (candidate) => candidate.card.zone === "hand" && candidate.card.card === card.card,
    );
    const sprite = handSprite ?? createSprite(card, seatPositions.get(seat) ?? stockPosition);
    renderFace(sprite.element, card.art);
    return { sprite, targetNotation };
  });
  const hiddenDraws = listHiddenDrawSeats(game, previousGame, isTableCleared).map((seat) => ({
    element: mountElement(createElement("div", "card back"), stockPosition),
    seat,
  }));

  const stackPositions = new Map(exitingSprites.map(({ card, position }) => [card.card, position]));
  for (const { sprite, targetNotation } of transientPlays) {
    const targetPosition = stackPositions.get(targetNotation ?? "");
    const position = targetPosition
      ? getCoveringPosition(targetPosition)
      : getCentrePosition(zoneRects.play);
    if (targetNotation)
      stackPositions.set(targetNotation, { ...position, x: position.x - 0.1 * position.width });
    moveElement(sprite.element, { ...position, z: position.z + 80 });
    exitingSprites.push(sprite);
  }
  const discardPosition = {
    ...getCentrePosition(zoneRects.play, 60),
    x: zoneRects.play.x + zoneRects.play.width + 80,
    rotation: 30,
  };
  for (const { element } of exitingSprites) {
    const destination = (game.taker !== null && seatPositions.get(game.taker)) || discardPosition;
    pendingExits.add(scheduleExit(element, destination, EXIT_DELAY_MS));
  }
  hiddenDraws.forEach(({ element, seat }, index) => {
    const delay = previousGame
      ? (isTableCleared ? EXIT_DELAY_MS : 0) + 50 * index
      : (DEAL_DURATION_MS * index) / hiddenDraws.length;
    scheduleExit(element, seatPositions.get(seat) ?? stockPosition, delay);
  });
  return delays;
}

/**
 * Return, for each of `game.cards`, its sprite in `previousSprites` or undefined.
 * @param {Game} game
 * @param {CardSprite[]} previousSprites
 * @param {string[]} playedNotations
 */
function matchSprites(game, previousSprites, playedNotations) {
  // Sprites with an override sort last: of two duplicates, the one that the user played moves.
  const unmatched = [...previousSprites].sort(
    (a, b) => Number(Boolean(a.overridePosition)) - Number(Boolean(b.overridePosition)),
  );
  const sameZoneMatches = game.cards.map(({ card, zone }) =>
    removeFirst(unmatched, (sprite) => sprite.card.card === card && sprite.card.zone === zone),
  );
  return game.cards.map(({ card, zone }, index) => {
    const canEnterZone = (/** @type {CardSprite} */ { card: previousCard }) =>
      zone === "hand"
        ? previousCard.zone === "trump" || (game.taker !== null && game.taker === game.you)
        : previousCard.zone === "hand" && playedNotations.includes(card);
    return (
      sameZoneMatches[index] ??
      removeFirst(unmatched, (sprite) => sprite.card.card === card && canEnterZone(sprite))
    );
  });
}

/**
 * Return the seat index of each face-down card to animate from the stock, in dealing order.
 * @param {Game} game
 * @param {Game | null} previousGame
 */
function listHiddenDrawSeats(game, previousGame, isTableCleared = false) {
  if (reducedMotionQuery.matches || (!previousGame && game.step)) return [];
  const draws = game.seats.flatMap(({ seat, cards: cardCount }, index) => {
    const addedCount = cardCount - (previousGame?.seats[index].cards ?? 0);
    const isHidden = seat !== game.you && !(isTableCleared && seat === game.taker);
    const maxCount = previousGame ? 4 : Math.ceil(8 / game.seats.length);
    return Array.from({ length: isHidden ? Math.min(addedCount, maxCount) : 0 }, (_, drawIndex) => [
      drawIndex,
      seat,
    ]);
  });
  return draws.sort(([a], [b]) => a - b).map(([, seat]) => seat);
}

/** @param {Card} card @param {CardPosition} origin @returns {CardSprite} */
function createSprite(card, origin) {
  const element = mountElement(createElement("button", "card"), origin);
  return { card, element, position: origin, overridePosition: null };
}

/** @template {HTMLElement} E @param {E} element @param {CardPosition} origin */
function mountElement(element, origin) {
  moveElement(element, origin);
  appliedStyles.set(element, { transform: formatTransform(origin), z: origin.z, isNew: true });
  cardLayer.append(element);
  return element;
}

/** @param {CardSprite} sprite @param {Card} card */
function updateSprite(sprite, card, isUncovered = false) {
  const { element } = sprite;
  const symbolId = (isUncovered && card.whole) || card.art;
  const isUnchanged = element.dataset.zone === card.zone && sprite.card.fresh === card.fresh;
  sprite.card = card;
  renderFace(element, symbolId);
  if (isUnchanged) return;
  element.ariaLabel = card.label;
  element.dataset.zone = card.zone;
  element.classList.toggle("just-drawn", Boolean(card.fresh));
  delete element.dataset[card.zone === "hand" ? "face" : "card"];
  element.dataset[card.zone === "hand" ? "card" : "face"] = card.card;
}

/** @param {HTMLElement} element @param {string} symbolId */
function renderFace(element, symbolId) {
  element.dataset.art = symbolId;
  if (element.matches(".back") || element.querySelector("canvas")?.dataset.art === symbolId) return;
  element.replaceChildren(createCardCanvas(symbolId));
}

/**
 * Show `sprite` face down for `delay` ms, which also spreads rasterising over several frames.
 * @param {CardSprite} sprite
 * @param {number} delay
 */
function scheduleReveal({ element }, delay) {
  element.classList.add("back");
  setTimeout(() => {
    element.classList.remove("back");
    renderFace(element, element.dataset.art ?? "");
  }, delay);
}

/** Put new elements in reading order. Reinserting an existing one would cancel its transition. */
function sortNewElements() {
  sprites.forEach(({ element }, index) => {
    if (!element.dataset.placed) sprites[index - 1]?.element.after(element);
    element.dataset.placed = "yes";
  });
}

/** Start all pending exits now, so that a finished bout does not cover the next card played. */
export function flushPendingExits() {
  for (const startExit of pendingExits) startExit();
}

/**
 * After `delay` ms, move `element` to `destination` and remove it.
 * @param {HTMLElement} element
 * @param {CardPosition} destination
 * @param {number} delay
 * @returns {() => void} A callback that starts the exit immediately.
 */
function scheduleExit(element, destination, delay) {
  element.inert = true;
  element.classList.remove("dim", "picked", "target");
  for (const name of ["card", "face", "zone"]) delete element.dataset[name];
  const startExit = () => {
    clearTimeout(timer);
    pendingExits.delete(startExit);
    appliedStyles.delete(element);
    moveElement(element, destination);
    element.classList.add("gone");
    setTimeout(() => element.remove(), 2 * MOVE_DURATION_MS);
  };
  const timer = setTimeout(startExit, delay);
  return startExit;
}

/**
 * Remove and return the first of `items` that satisfies `predicate`.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} predicate
 */
function removeFirst(items, predicate) {
  const index = items.findIndex(predicate);
  return index < 0 ? undefined : items.splice(index, 1)[0];
}
