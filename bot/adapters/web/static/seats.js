// Renders the seats with their turn clocks and reactions, and the stock.

import { createCardCanvas } from "./card-canvas.js";
import {
  createElement,
  createIcon,
  createSvgElement,
  getElement,
  renderIfChanged,
  translations,
} from "./dom.js";

/** @import { Game, Seat } from "./types.js" */

const CLOCK_WARNING_MS = 10000; // a clock with less time remaining is red

/** @type {Map<number, HTMLElement>} */
let seatElements = new Map();
/** @type {HTMLCanvasElement | undefined} */
let cardBackCanvas;
/** @type {Map<number, {deadline: number, totalMs: number} | null>} */
const clocks = new Map();

/** @param {number} seatIndex */
export function getSeatElement(seatIndex) {
  return seatElements.get(seatIndex) ?? getElement("own");
}

/** @param {Game} game @param {boolean} isSameDeal */
export function renderSeats(game, isSameDeal) {
  if (!isSameDeal) {
    seatElements = new Map(game.seats.map(({ seat }) => [seat, createElement("div", "seat")]));
    const elements = [...seatElements.values()];
    getElement("own").replaceChildren(...(game.you === null ? [] : elements.splice(0, 1)));
    getElement("opponents").replaceChildren(...elements);
    getElement("opponents").dataset.count = String(elements.length);
    getElement("opponents").classList.toggle("compact", elements.length > 3);
  }
  for (const seat of game.seats) {
    const element = getSeatElement(seat.seat);
    element.classList.toggle("active", seat.moving);
    const findChild = (/** @type {string} */ selector) =>
      /** @type {HTMLElement} */ (element.querySelector(selector));
    renderIfChanged(element, [seat.name, seat.side, seat.cap, seat.computer], () =>
      createSeatContent(seat),
    );
    renderIfChanged(findChild(".card-count b"), seat.count, () => [seat.count]);
    renderIfChanged(findChild(".facts"), [seat.role, seat.score, seat.team], () =>
      createSeatStatus(seat),
    );
    const [remainingMs, totalMs] = seat.clock ?? [0, 0];
    clocks.set(seat.seat, totalMs ? { deadline: performance.now() + remainingMs, totalMs } : null);
  }
  renderClocks();
}

/** Create the avatar and name, with empty containers for what changes often. @param {Seat} seat */
function createSeatContent({ name, side, cap, computer }) {
  const initial = name.match(/[\p{L}\p{N}]|\p{Extended_Pictographic}/u)?.[0].toUpperCase() ?? "★";
  // Duplicate names differ only in a numeric suffix, so only the base name may be truncated.
  const [, baseName, suffix] = name.match(/^(.*?)(?: (\p{N}+))?$/su) ?? [];
  const avatar = createElement(
    "span",
    `avatar side-${side % 6}`,
    computer ? createIcon("robot") : initial,
  );
  avatar.ariaHidden = "true";
  const progressRing = createSvgElement("circle", { cx: "50", cy: "50", r: "46", pathLength: "1" });
  const clock = createSvgElement(
    "svg",
    { class: "clock", viewBox: "0 0 100 100", "aria-hidden": "true" },
    progressRing,
  );
  const cardCounter = createElement(
    "span",
    "card-count",
    createElement("i", "back"),
    createElement("b", ""),
  );
  const nameLabel = createElement("bdi", "name", createElement("span", "", baseName), suffix ?? "");
  return [
    createElement("div", "badge", avatar, clock, cap && createIcon("cap", "cap"), cardCounter),
    createElement("div", "seat-details", nameLabel, createElement("span", "facts")),
  ];
}

/** @param {Seat} seat */
function createSeatStatus({ role, score, team }) {
  const createStat = (/** @type {string} */ icon, /** @type {string} */ text) =>
    text ? createElement("span", "stat", createIcon(icon), text) : null;
  return [
    role &&
      createElement(
        "span",
        `role ${role.tone}`,
        createIcon(role.icon),
        createElement("span", "", role.text),
      ),
    createStat("star", score),
    createStat("flag", team),
  ];
}

function renderClocks() {
  for (const [seatIndex, element] of seatElements) {
    const [progressRing, clock] = [element.querySelector("circle"), clocks.get(seatIndex)];
    const remainingMs = clock ? Math.max(0, clock.deadline - performance.now()) : 0;
    const offset = (clock ? Math.max(0, 1 - remainingMs / clock.totalMs) : 1).toFixed(3);
    if (!progressRing || progressRing.getAttribute("stroke-dashoffset") === offset) continue;
    progressRing.setAttribute("stroke-dashoffset", offset);
    progressRing.setAttribute("stroke", remainingMs < CLOCK_WARNING_MS ? "#ff5d55" : "#3cc47c");
  }
}

// Four updates a second look smooth, and avoid repainting on every frame of a game.
setInterval(renderClocks, 250);

/** @param {Game} game */
export function renderStock({ stock, felt }) {
  const trumpIcon =
    stock.suit && createElement("span", `suit suit-${stock.suit}`, createIcon(stock.suit));
  getElement("stock").classList.toggle("rotated", Boolean(stock.suit));
  renderIfChanged(getElement("stock"), [stock, felt, translations.stock], () => {
    if (cardBackCanvas?.dataset.art !== `back-${felt}`)
      cardBackCanvas = createCardCanvas(`back-${felt}`, 80);
    const pile = createElement("div", stock.cards ? "pile" : "pile empty");
    if (stock.cards) pile.append(cardBackCanvas, createElement("b", "", stock.count));
    else pile.append(trumpIcon);
    pile.role = "img";
    pile.ariaLabel = `${translations.stock}: ${stock.count}`;
    return [
      pile,
      ...stock.captions.map((text) => createElement("p", "", stock.cards > 0 && trumpIcon, text)),
    ];
  });
}

/** @param {number} seatIndex @param {string} emoji */
export function showReaction(seatIndex, emoji) {
  const { x, y, width, height } = getSeatElement(seatIndex).getBoundingClientRect();
  const element = createElement("span", "reaction", emoji);
  element.style.translate = `${x + Math.min(width / 2, 60)}px ${y + height / 2}px`;
  document.querySelector("main")?.append(element);
  setTimeout(() => element.remove(), 2000);
}
