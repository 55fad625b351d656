// The entry point. It renders the complete scenes that the server sends; user actions are sent
// back as the tokens in those scenes.

import { measureTable, reconcileSprites } from "./cards.js";
import { discardGuestToken, saveSeriesId, saveSessionToken } from "./credentials.js";
import { createButton, getElement, reducedMotionQuery, translations } from "./dom.js";
import "./input.js";
import * as connection from "./link.js";
import { acknowledgeMove, resendPendingMove, setGame, waitForMoveAnimation } from "./moves.js";
import {
  dismissOverlays,
  renderScreen,
  showErrorScreen,
  showMenu,
  showReply,
  showToast,
} from "./panels.js";
import { renderSeats, renderStock, showReaction } from "./seats.js";
import { playFeedback } from "./sound.js";
import { writeStorage } from "./storage.js";

/** @import { Frame, Game, LocaleFields, SceneFrame } from "./types.js" */

const LARGE_HAND_THRESHOLD = 16; // a hand with more cards gets a taller area

/** @type {SceneFrame | null} */
let scene = null;
/** The game state whose cards are displayed. @type {Game | null} */
let renderedGame = null;
let isNewConnection = false;
let frameQueue = Promise.resolve();

/** @param {Frame} frame */
async function handleFrame(frame) {
  if (frame.type === "scene") {
    await waitForMoveAnimation();
    await renderScene(frame);
  } else if (frame.type === "welcome") {
    saveSessionToken(frame.key, frame.guest);
    getElement("connection").textContent = "";
    isNewConnection = true;
  } else if (frame.type === "reply") {
    // A stale move needs no error message, since the scene shows what happened instead.
    if (acknowledgeMove(frame.token) && frame.refusal === "stale") return;
    if (frame.refusal) playFeedback("error");
    if (frame.notice) showToast(frame.notice);
    showReply(frame.token, frame.screen);
  } else if (frame.type === "reaction") {
    showReaction(frame.seat, frame.emoji);
  } else if (frame.type === "denied" && !(frame.code === "bad_key" && discardGuestToken())) {
    connection.disableReconnect();
    applyLocale(frame);
    showErrorScreen(frame.text, frame.start);
  }
}

/** @param {LocaleFields} locale */
function applyLocale({ language, direction, words: newTranslations }) {
  if (!newTranslations) return;
  Object.assign(translations, newTranslations);
  Object.assign(document.documentElement, { lang: language, dir: direction });
  getElement("menu").ariaLabel = translations.menu;
  getElement("react").ariaLabel = translations.react;
  getElement("cards").ariaLabel = translations.hand;
  if (scene) writeStorage("localStorage", "language", language);
}

/** @param {SceneFrame} nextScene */
async function renderScene(nextScene) {
  const { game, reactions } = nextScene;
  const previousGame = game && scene?.game?.id === game.id ? scene.game : null;
  const hasJustEnded = previousGame && nextScene.screen && !scene?.screen;
  const previousTitle = scene?.title;
  if (hasJustEnded || scene?.game?.id !== game?.id) dismissOverlays();
  nextScene.menu ??= scene?.menu;
  applyLocale(nextScene);
  scene = nextScene;
  if (!previousGame) {
    saveSeriesId(nextScene.series);
    document.body.className = game ? `playing ${game.felt}` : nextScene.start ? "start-page" : "";
  }
  if (previousTitle !== nextScene.title)
    document.title = getElement("title").textContent = nextScene.title || "durakdos";
  getElement("menu").hidden = false;
  getElement("table").hidden = !game;
  getElement("table").toggleAttribute("inert", Boolean(nextScene.screen));
  if (reactions) renderReactionPicker(reactions);
  renderScreen(nextScene);
  if (game) {
    renderTable(game, previousGame);
    // Cards are rendered one frame after the text: both in one frame is too slow on low-end phones.
    if (previousGame) await waitForPaint();
    setGame(game, reconcileSprites(game, previousGame));
    renderedGame = game;
    if (hasJustEnded) playFeedback("gameOver");
    else announceChanges(game, previousGame);
    if (isNewConnection) resendPendingMove();
    if (game.seats[0].moving || game.buttons.length) connection.sendPing();
  }
  isNewConnection = false;
}

/**
 * Render everything on the table except the cards.
 * @param {Game} game
 * @param {Game | null} previousGame
 */
function renderTable(game, previousGame) {
  const table = getElement("table");
  table.classList.toggle("spectating", game.you === null);
  table.classList.toggle(
    "large-hand",
    game.you !== null && game.seats[0].cards > LARGE_HAND_THRESHOLD,
  );
  table.classList.toggle("own-turn", game.you !== null && game.seats[0].moving);
  getElement("latest").textContent = game.log.at(-1) ?? "";
  getElement("notices").textContent = game.notices.join(" ");
  renderSeats(game, Boolean(previousGame));
  renderStock(game);
  if (!previousGame) measureTable(game);
}

function waitForPaint() {
  return new Promise((resolve) => {
    if (document.hidden || reducedMotionQuery.matches) return resolve(null);
    requestAnimationFrame(() => setTimeout(resolve));
    setTimeout(resolve, 100);
  });
}

/**
 * Report the events since `previousGame` by sound and in the ARIA live region.
 * @param {Game} game
 * @param {Game | null} previousGame
 */
function announceChanges(game, previousGame) {
  if (previousGame?.step === game.step) return;
  const newLogLines = previousGame
    ? game.log.slice(game.log.lastIndexOf(previousGame.log.at(-1) ?? "") + 1)
    : [];
  const announcement = [...newLogLines, game.prompt].join(" ");
  // The delay lets the card animations finish first.
  setTimeout(() => (getElement("announcer").textContent = announcement), 400);
  if (
    game.plays.some(
      ({ step, seat }) => previousGame && step > previousGame.step && seat !== game.you,
    )
  )
    playFeedback("card");
  if (game.you !== null && game.seats[0].moving && !previousGame?.seats[0].moving)
    playFeedback("turn");
}

/** @param {string[]} reactions */
function renderReactionPicker(reactions) {
  const sendReaction = (/** @type {string} */ emoji) => {
    connection.send({ type: "react", emoji });
    toggleReactionPicker();
  };
  getElement("reactions").replaceChildren(
    ...reactions.map((emoji) => createButton(emoji, () => sendReaction(emoji))),
  );
}

function toggleReactionPicker() {
  getElement("reactions").hidden = !getElement("reactions").hidden;
  getElement("react").ariaExpanded = String(!getElement("reactions").hidden);
}

getElement("react").addEventListener("click", toggleReactionPicker);
addEventListener("pointerdown", ({ target }) => {
  const isOutsidePicker = target instanceof Element && !target.closest("#react, #reactions");
  if (isOutsidePicker && !getElement("reactions").hidden) toggleReactionPicker();
});
getElement("menu").addEventListener("click", () => scene && showMenu(scene));
addEventListener("hashchange", () => location.reload());
new ResizeObserver(() => {
  if (!scene?.game) return;
  measureTable(scene.game);
  if (renderedGame === scene.game)
    setGame(renderedGame, reconcileSprites(renderedGame, renderedGame));
}).observe(getElement("felt"));
connection.startConnection(
  (frame) => (frameQueue = frameQueue.then(() => handleFrame(frame)).catch(reportError)),
  () => (getElement("connection").textContent = translations.reconnecting ?? "…"),
);
