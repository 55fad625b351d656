// The credentials for the hello frame. Secrets arrive in the URL fragment, which is not sent in
// HTTP requests.

import { readStorage, writeStorage } from "./storage.js";

export const fragmentParams = new URLSearchParams(location.hash.slice(1));
const initData = fragmentParams.get("tgWebAppData") ?? "";
const urlToken = fragmentParams.get("key") ?? "";

let tabToken = urlToken || (fragmentParams.has("join") ? "" : readStorage("sessionStorage", "key"));
let guestToken = initData ? "" : readStorage("sessionStorage", "guest");
let seriesId = new URLSearchParams(location.search).get("table") ?? "";
seriesId = readStorage("sessionStorage", `series.${seriesId}`) || seriesId;

export function buildHelloFrame() {
  return {
    type: "hello",
    key: tabToken || guestToken || (initData ? "" : readStorage("localStorage", "key")),
    init_data: initData,
    table: seriesId,
    watch: fragmentParams.get("watch") ?? "",
    join: fragmentParams.get("join") ?? "",
    locale: readStorage("localStorage", "language") || navigator.language,
  };
}

/**
 * Store `token` for all tabs if `isGuest`, otherwise for this tab only. Remove it from the URL,
 * where it could be copied by mistake, unless sessionStorage is unavailable.
 * @param {string} token
 * @param {boolean} isGuest
 */
export function saveSessionToken(token, isGuest) {
  if (!token) return;
  if (isGuest) guestToken = token;
  else tabToken = token;
  // Another tab may have stored a different guest's token, which must not be overwritten.
  if (isGuest && !readStorage("localStorage", "key")) writeStorage("localStorage", "key", token);
  if (writeStorage("sessionStorage", isGuest ? "guest" : "key", token))
    fragmentParams.delete("key");
  else fragmentParams.set("key", token);
  writeFragment();
}

/**
 * Store the displayed table's series, so that a reconnect or reload returns to it.
 * @param {string} currentSeriesId
 */
export function saveSeriesId(currentSeriesId) {
  seriesId = currentSeriesId;
  writeStorage(
    "sessionStorage",
    `series.${new URLSearchParams(location.search).get("table") ?? ""}`,
    currentSeriesId,
  );
  if (currentSeriesId && fragmentParams.has("join")) {
    fragmentParams.delete("join");
    writeFragment();
  }
}

/** Delete an expired guest token, and return whether to reconnect without it. */
export function discardGuestToken() {
  if (tabToken || initData || !buildHelloFrame().key) return false;
  if (readStorage("localStorage", "key") === buildHelloFrame().key)
    writeStorage("localStorage", "key", "");
  guestToken = "";
  return writeStorage("sessionStorage", "guest", "");
}

// A tab with no credentials reloads to use the guest token that another tab has just stored.
addEventListener("storage", ({ key, newValue }) => {
  if (key === "durakdos.key" && newValue && !(tabToken || guestToken || initData))
    location.reload();
});

function writeFragment() {
  const fragment = fragmentParams.toString();
  history.replaceState(
    null,
    "",
    location.pathname + location.search + (fragment && `#${fragment}`),
  );
}
