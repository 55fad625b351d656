// Telegram Mini App integration. Events are posted and received directly, without Telegram's SDK.

import { fragmentParams } from "./credentials.js";

const WEB_CLIENT_ORIGIN = "https://web.telegram.org";
const INSET_SIDES = ["top", "right", "bottom", "left"];
const untypedWindow = /** @type {any} */ (window);
const rootElement = document.documentElement;
const eventTarget = new EventTarget();
let isVisible = true;

export const isMiniApp = fragmentParams.has("tgWebAppData");
/** Always true outside Telegram. */
export const isMiniAppVisible = () => isVisible;

/**
 * An older Telegram client ignores an `eventType` that it does not know.
 * @param {string} eventType
 */
export function postTelegramEvent(eventType, eventData = {}) {
  if (!isMiniApp) return;
  if (untypedWindow.TelegramWebviewProxy) {
    untypedWindow.TelegramWebviewProxy.postEvent(eventType, JSON.stringify(eventData));
  } else if (parent !== window) {
    parent.postMessage(JSON.stringify({ eventType, eventData }), WEB_CLIENT_ORIGIN);
  }
}

/** @param {string} type @param {(data: any) => void} listener */
export function addTelegramListener(type, listener) {
  eventTarget.addEventListener(type, (event) =>
    listener(/** @type {CustomEvent} */ (event).detail),
  );
}

/** @param {string} type @param {unknown} detail */
function receiveEvent(type, detail) {
  eventTarget.dispatchEvent(new CustomEvent(type, { detail }));
}

/** @param {{bg_color?: string}} theme */
function applyTheme({ bg_color: colour }) {
  if (!colour) return;
  const [red, green, blue] = [1, 3, 5].map((offset) =>
    parseInt(colour.slice(offset, offset + 2), 16),
  );
  rootElement.dataset.theme = 0.3 * red + 0.6 * green + 0.1 * blue < 128 ? "dark" : "light";
}

/** @param {string} prefix The prefix of the CSS custom properties that receive the insets. */
function createInsetsListener(prefix) {
  return (/** @type {Record<string, number>} */ insets) => {
    for (const side of INSET_SIDES)
      rootElement.style.setProperty(`--${prefix}-${side}`, `${insets[side] ?? 0}px`);
  };
}

if (isMiniApp) {
  untypedWindow.Telegram = { WebView: { receiveEvent } };
  addEventListener("message", ({ origin, data }) => {
    if (origin !== WEB_CLIENT_ORIGIN) return;
    const { eventType, eventData } = JSON.parse(data);
    receiveEvent(eventType, eventData);
  });
  addTelegramListener("theme_changed", (data) => applyTheme(data.theme_params));
  addTelegramListener("safe_area_changed", createInsetsListener("safe-area"));
  addTelegramListener("content_safe_area_changed", createInsetsListener("content-safe-area"));
  addTelegramListener("visibility_changed", (data) => (isVisible = data.is_visible));
  addTelegramListener("viewport_changed", (data) => {
    if (data.is_state_stable)
      rootElement.style.setProperty("--viewport-height", `${data.height}px`);
  });
  applyTheme(JSON.parse(fragmentParams.get("tgWebAppThemeParams") ?? "{}"));
  // Otherwise dragging a card downwards would close the Mini App.
  postTelegramEvent("web_app_setup_swipe_behavior", { allow_vertical_swipe: false });
  for (const eventName of ["ready", "expand", "request_safe_area", "request_content_safe_area"]) {
    postTelegramEvent(`web_app_${eventName}`);
  }
}
