// The UI outside the table: the start, lobby and result screens, the dialog and the toast.

import { createCardCanvas } from "./card-canvas.js";
import {
  createButton,
  createButtonRows,
  createElement,
  getElement,
  renderIfChanged,
  translations,
} from "./dom.js";
import { send } from "./link.js";
import { isMuted, toggleSound } from "./sound.js";
import { createStandingsTable } from "./standings.js";
import { addTelegramListener, isMiniApp, postTelegramEvent } from "./telegram.js";

/** @import { SceneFrame, Screen } from "./types.js" */

const dialog = /** @type {HTMLDialogElement} */ (getElement("sheet"));
const nameInput = Object.assign(createElement("input", ""), {
  maxLength: 16,
  autocomplete: "nickname",
});
let toastTimer = 0;
/** The token of the dialog button whose reply is pending. @type {string | null} */
let pendingToken = null;

/** Send a button's `token`, and return whether it was sent. @param {string} token */
function sendCallback(token) {
  return send({ type: "tap", token, name: nameInput.value });
}

/** Split `screen.lines` into paragraph elements at blank lines. @param {Screen} screen */
function createParagraphs({ lines }) {
  const paragraphs = [createElement("div", "paragraph")];
  for (const { text, kind: className } of lines) {
    if (!/[^\s\u200e\u200f]/.test(text)) paragraphs.push(createElement("div", "paragraph"));
    else paragraphs.at(-1)?.append(createElement("p", className, text));
  }
  return paragraphs.filter((paragraph) => paragraph.children.length);
}

/** @param {SceneFrame} scene */
export function renderScreen({ screen, game, start, name, invitation, hero, standings }) {
  const element = getElement("screen");
  element.hidden = !screen;
  element.className = game ? "result" : start ? "start" : "lobby";
  if (name !== undefined && !nameInput.value) nameInput.value = name;
  const scrollTop = standings ? element.querySelector(".text")?.scrollTop : 0;
  renderIfChanged(element, [screen, name, invitation, standings, translations.name], () => {
    if (!screen) return [];
    const isInviteToken = (/** @type {string} */ token) => invitation && token.includes("|invite|");
    const rows = createButtonRows(screen.rows, (token) =>
      isInviteToken(token)
        ? showInvitation(new URL(invitation ?? "", location.href).href)
        : sendCallback(token),
    );
    const textPane = createElement("div", "text", ...createParagraphs(screen));
    if (standings) textPane.append(createStandingsTable(standings, sendCallback));
    textPane.tabIndex = 0; // a scrollable region must be focusable
    if (!start) return [textPane, createElement("div", "controls", ...rows)];
    const nameLabel =
      name !== undefined && createElement("label", "", translations.name, nameInput);
    const cardFan = createElement(
      "div",
      "fan",
      ...(hero ?? []).map((symbolId) => createCardCanvas(symbolId)),
    );
    // The text describes the plain buttons, so it goes between them and the coloured ones.
    const plainRowIndex = screen.rows.findIndex((row) => row[0].style === "plain");
    const controls =
      plainRowIndex < 0
        ? [textPane, nameLabel, ...rows]
        : [...rows.slice(0, plainRowIndex), textPane, ...rows.slice(plainRowIndex), nameLabel];
    return [
      createElement("div", "hero", cardFan, createElement("h2", "", screen.title)),
      createElement("div", "controls", ...controls),
    ];
  });
  if (scrollTop) element.querySelector(".text")?.scrollTo(0, scrollTop);
}

/**
 * @param {string} text
 * @param {boolean} hasStartButton Whether the user may open the start screen.
 */
export function showErrorScreen(text, hasStartButton = false) {
  getElement("table").hidden = getElement("menu").hidden = true;
  dialog.close();
  Object.assign(getElement("screen"), { hidden: false, className: "start" });
  const startButton = createButton(
    translations.start,
    () => location.replace(location.pathname),
    "green",
  );
  renderIfChanged(getElement("screen"), text, () => [
    createElement("p", "strong", text),
    hasStartButton && createElement("div", "row", startButton),
  ]);
}

/**
 * @param {string} label
 * @param {(Node | false)[]} content The children of the scrollable pane.
 * @param {Node[]} buttonRows
 */
function openDialog(label, content, buttonRows) {
  const closeButton = createButton(translations.close, () => dialog.close());
  const textPane = createElement("div", "text", ...content);
  [textPane.tabIndex, textPane.hidden] = [0, !textPane.children.length];
  dialog.ariaLabel = label || translations.menu;
  dialog.className = "";
  dialog.replaceChildren(
    textPane,
    createElement("div", "controls", ...buttonRows, createElement("div", "row", closeButton)),
  );
  pendingToken = null;
  if (!dialog.open) dialog.showModal();
  postTelegramEvent("web_app_setup_back_button", { is_visible: true });
}

/** @param {string} token */
function sendAndCloseDialog(token) {
  dialog.close();
  sendCallback(token);
}

/** The reply to `token` may be the dialog's next page. @param {string} token */
function sendAndKeepDialog(token) {
  if (sendCallback(token)) pendingToken = token;
}

/** Close the toast, menu and invitation, which are stale once the game ends or is replaced. */
export function dismissOverlays() {
  getElement("toast").textContent = "";
  if (!dialog.matches(".reply")) dialog.close();
}

/** @param {string} token @param {Screen} [screen] */
export function showReply(token, screen) {
  if (!screen) {
    if (token === pendingToken) dialog.close();
    return;
  }
  const { title, picture, rows } = screen;
  const image =
    Boolean(picture) && Object.assign(createElement("img", ""), { src: picture, alt: "" });
  const heading = Boolean(title) && createElement("h2", "", title);
  const [firstParagraph = false, ...otherParagraphs] = createParagraphs(screen);
  openDialog(
    title,
    [heading, firstParagraph, image, ...otherParagraphs],
    createButtonRows(rows, sendAndKeepDialog),
  );
  dialog.className = "reply";
  getElement("toast").textContent = "";
}

/** @param {SceneFrame} scene */
export function showMenu({ menu = [], game }) {
  const soundButton = createButton(isMuted() ? translations.soundOff : translations.soundOn, () => {
    toggleSound();
    soundButton.textContent = isMuted() ? translations.soundOff : translations.soundOn;
  });
  const eventLog = game?.log.length
    ? createElement("div", "paragraph", ...game.log.map((line) => createElement("p", "", line)))
    : false;
  openDialog(
    translations.menu,
    [eventLog],
    [createElement("div", "row", soundButton), ...createButtonRows(menu, sendAndCloseDialog)],
  );
}

/** @param {string} url */
function showInvitation(url) {
  const urlInput = Object.assign(createElement("input", "link"), {
    value: url,
    readOnly: true,
    dir: "ltr",
  });
  const copyButton = createButton(translations.copy, async () => {
    urlInput.select();
    // `navigator.clipboard` is undefined on plain HTTP, and may be denied in an iframe.
    await navigator.clipboard?.writeText(url).catch(() => document.execCommand("copy"));
    if (!navigator.clipboard) document.execCommand("copy");
    copyButton.textContent = translations.copied;
  });
  const sharePath = `/share/url?url=${encodeURIComponent(url)}`;
  const shareUrl = () =>
    isMiniApp
      ? postTelegramEvent("web_app_open_tg_link", { path_full: sharePath })
      : navigator.share({ url }).catch(() => {});
  const shareButton =
    (isMiniApp || "share" in navigator) && createButton(translations.share, shareUrl, "green");
  openDialog(
    translations.share,
    [createElement("label", "", translations.inviting, urlInput)],
    [createElement("div", "row", copyButton, shareButton)],
  );
}

/** @param {string} text */
export function showToast(text) {
  getElement("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (getElement("toast").textContent = ""), 2000 + 40 * text.length);
}

dialog.addEventListener("close", () =>
  postTelegramEvent("web_app_setup_back_button", { is_visible: false }),
);
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
addTelegramListener("back_button_pressed", () => dialog.close());
