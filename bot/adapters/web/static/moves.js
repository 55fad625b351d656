// Move selection: filters the scene's offers by the selected cards and target, and sends the
// chosen one. It contains no game rules.

import {
  flushPendingExits,
  MOVE_DURATION_MS,
  positionSprite,
  sprites,
  zoneRects,
} from "./cards.js";
import {
  createButton,
  getElement,
  reducedMotionQuery,
  renderIfChanged,
  translations,
  updateAttribute,
} from "./dom.js";
import { getCentrePosition, getCoveringPosition } from "./layout.js";
import { send } from "./link.js";
import { playFeedback } from "./sound.js";

/** @import { CardSprite } from "./cards.js" */
/** @import { Game, Offer } from "./types.js" */

// The minimum interval between cardless moves, so that a double tap cannot hit the next button.
const BUTTON_THROTTLE_MS = 350;

/** @type {Game | null} */
let game = null;
/** @type {CardSprite[]} */
let selectedSprites = [];
/**
 * The queue of unacknowledged moves. Only the first has been sent.
 * @type {{offer: Offer, selection: CardSprite[]}[]}
 */
const pendingMoves = [];
let lastButtonClickAt = -Infinity;
let animationEndsAt = 0; // for the last card that this client played

const getNotations = (/** @type {CardSprite[]} */ selection) =>
  selection.map(({ card }) => card.card);

/**
 * Return the multiset `notations` minus `removed`, or null if `removed` is not a subset of it.
 * @param {string[]} notations
 * @param {string[]} removed
 */
function subtractCards(notations, removed) {
  const remaining = [...notations];
  return removed.every(
    (card) => remaining.includes(card) && remaining.splice(remaining.indexOf(card), 1),
  )
    ? remaining
    : null;
}

/** Return the offers that include every card of `selection`. @param {CardSprite[]} selection */
export function findOffersUsing(selection) {
  return (game?.offers ?? []).filter((offer) =>
    subtractCards(offer.cards, getNotations(selection)),
  );
}

/** Return the offers whose cards are exactly `selection`. @param {CardSprite[]} selection */
export function findExactOffers(selection) {
  return findOffersUsing(selection).filter((offer) => offer.cards.length === selection.length);
}

/**
 * Return the sprites that `offer` can target; duplicate cards are equivalent.
 * @param {Offer} offer
 */
export function findTargets({ on: targetNotation }) {
  return sprites.filter(
    ({ card }) => card.card === targetNotation && ["under", "row"].includes(card.zone),
  );
}

/**
 * Return the selection plus `sprite` if an offer includes all of it, otherwise `sprite` alone.
 * @param {CardSprite} sprite
 */
export function getSelectionWith(sprite) {
  const extendedSelection = [...selectedSprites.filter((selected) => selected !== sprite), sprite];
  return findOffersUsing(extendedSelection).length ? extendedSelection : [sprite];
}

/** Handle a click or keyboard activation of `sprite`, in any zone. @param {CardSprite} sprite */
export function activateCard(sprite) {
  if (sprite.overridePosition) return;
  if (sprite.card.zone !== "hand") {
    const offer = findExactOffers(selectedSprites).find(({ on }) => on === sprite.card.card);
    if (offer && selectedSprites.length) playOffer(offer, selectedSprites, sprite);
  } else if (selectedSprites.includes(sprite)) {
    setSelection(selectedSprites.filter((selected) => selected !== sprite));
  } else {
    const selection = getSelectionWith(sprite);
    const [firstOffer, ...otherOffers] = findOffersUsing(selection);
    if (!firstOffer) rejectCard(sprite);
    else if (!otherOffers.length && firstOffer.cards.length === selection.length)
      playOffer(firstOffer, selection);
    else setSelection(selection);
  }
}

/** @param {CardSprite[]} selection */
export function setSelection(selection) {
  selectedSprites = selection;
  renderSelection();
}

/** @param {CardSprite} sprite */
function rejectCard({ element }) {
  playFeedback("error");
  setSelection([]);
  element.firstElementChild?.animate({ translate: ["0", "-7px", "6px", "-3px", "0"] }, 260);
  getElement("prompt").animate({ opacity: [1, 0.3, 1] }, 400);
}

/**
 * Queue `offer` and move `selection` optimistically. The cards return if the server rejects it.
 * @param {Offer} offer
 * @param {CardSprite[]} selection
 */
export function playOffer(offer, selection, target = findTargets(offer).at(0)) {
  if (!selection.length && pendingMoves.some((move) => move.offer.label === offer.label)) return;
  let position = target ? getCoveringPosition(target.position) : getCentrePosition(zoneRects.play);
  for (const sprite of selection) {
    sprite.overridePosition = { ...position, z: 150 };
    position = getCoveringPosition({ ...position, x: position.x - 0.1 * position.width });
  }
  if (selection.length) flushPendingExits();
  if (selection.length && !reducedMotionQuery.matches)
    animationEndsAt = performance.now() + MOVE_DURATION_MS + 40;
  playFeedback("card");
  pendingMoves.push({ offer, selection });
  if (pendingMoves.length === 1) sendNextMove();
  setSelection([]);
}

/** Send the first pending move with its current token, dropping any that are no longer offered. */
function sendNextMove() {
  while (pendingMoves.length) {
    const { offer } = pendingMoves[0];
    const currentOffer = game?.offers.find(
      (candidate) => candidate.label === offer.label && candidate.on === offer.on,
    );
    if (currentOffer) {
      pendingMoves[0].offer = currentOffer;
      send({ type: "tap", token: currentOffer.token });
      return;
    }
    dequeueMove();
  }
}

function dequeueMove() {
  for (const sprite of pendingMoves.shift()?.selection ?? []) sprite.overridePosition = null;
}

/** Await it before rendering a scene, which could make the user's card animation stutter. */
export async function waitForMoveAnimation() {
  const remainingMs = animationEndsAt - performance.now();
  if (remainingMs > 0) await new Promise((resolve) => setTimeout(resolve, remainingMs));
}

/**
 * Handle the server's reply to `token`, and return whether it belonged to the pending move.
 * @param {string} token
 */
export function acknowledgeMove(token) {
  if (pendingMoves[0]?.offer.token !== token) return false;
  dequeueMove();
  sendNextMove();
  renderSelection();
  return true;
}

/** Call it after a reconnect. A move whose token is still offered never reached the server. */
export function resendPendingMove() {
  if (!game?.offers.some(({ token }) => token === pendingMoves[0]?.offer.token)) dequeueMove();
  sendNextMove();
  renderSelection();
}

/** @param {Game} nextGame @param {Map<CardSprite, number>} delays */
export function setGame(nextGame, delays) {
  // A move queued in one bout or turn must never be sent in the next.
  if (nextGame.id !== game?.id || nextGame.turn !== game.turn)
    while (pendingMoves.length) dequeueMove();
  game = nextGame;
  selectedSprites = selectedSprites.filter(
    (sprite) => sprites.includes(sprite) && sprite.card.zone === "hand",
  );
  if (!findOffersUsing(selectedSprites).length) selectedSprites = [];
  renderSelection(delays);
}

/** Position all sprites, and highlight the cards, targets and buttons that fit `selection`. */
export function renderSelection(delays = new Map(), selection = selectedSprites) {
  if (!game) return;
  const exactOffers = selection.length ? findExactOffers(selection) : [];
  const playableNotations = findOffersUsing(selection).flatMap(
    (offer) => subtractCards(offer.cards, getNotations(selection)) ?? [],
  );
  const hand = sprites.filter(({ card }) => card.zone === "hand");
  const hasUnplayableCard = hand.some(({ card }) => !playableNotations.includes(card.card));
  const tabStop = hand.find(({ card }) => playableNotations.includes(card.card)) ?? hand[0];
  for (const sprite of sprites) {
    const { element, card } = sprite;
    const [isInHand, isSelected] = [card.zone === "hand", selection.includes(sprite)];
    const isPlayable = isInHand && !isSelected && playableNotations.includes(card.card);
    const isTarget =
      ["under", "row"].includes(card.zone) && exactOffers.some(({ on }) => on === card.card);
    const isDimmed =
      isInHand && !isPlayable && !isSelected && !sprite.overridePosition && game.offers.length > 0;
    for (const [className, isEnabled] of Object.entries({
      picked: isSelected,
      playable: isPlayable && hasUnplayableCard,
      target: isTarget,
      dim: isDimmed,
    })) {
      element.classList.toggle(className, isEnabled);
    }
    if (isInHand) updateAttribute(element, "aria-pressed", isSelected);
    else element.removeAttribute("aria-pressed");
    updateAttribute(element, "aria-disabled", !(isPlayable || isSelected || isTarget));
    updateAttribute(element, "tabindex", isTarget || sprite === tabStop ? 0 : -1);
    positionSprite(sprite, delays.get(sprite));
  }
  const selectionPrompt =
    selection.length && (exactOffers.length ? translations.choose : translations.add);
  getElement("prompt").textContent = selectionPrompt || game.prompt;
  renderActionButtons(game, exactOffers, selection);
}

/** @param {Game} currentGame @param {Offer[]} exactOffers @param {CardSprite[]} selection */
function renderActionButtons({ offers, buttons }, exactOffers, selection) {
  const cardlessOffers = selection.length ? [] : offers.filter((offer) => !offer.cards.length);
  /** @param {() => void} onClick */
  const throttleClick = (onClick) => () => {
    if (performance.now() - lastButtonClickAt < BUTTON_THROTTLE_MS) return;
    lastButtonClickAt = performance.now();
    onClick();
  };
  renderIfChanged(getElement("actions"), [exactOffers, cardlessOffers, buttons], () => [
    ...exactOffers.map((offer) =>
      createButton(offer.label, () => playOffer(offer, selectedSprites), "blue"),
    ),
    ...cardlessOffers.map((offer) =>
      createButton(
        offer.label,
        throttleClick(() => playOffer(offer, [])),
        "main",
      ),
    ),
    ...buttons.map(({ label, token, style }) =>
      createButton(label, () => send({ type: "tap", token }), `${style} small`),
    ),
  ]);
}
