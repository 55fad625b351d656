// The WebSocket connection, with a heartbeat, an idle timeout and automatic reconnection.

import { buildHelloFrame } from "./credentials.js";
import { addTelegramListener, isMiniAppVisible } from "./telegram.js";

/** @import { Frame } from "./types.js" */

const PING_INTERVAL_MS = 2500;
const IDLE_TIMEOUT_MS = 9000;
const MAX_RETRY_DELAY_MS = 3000;

/** @type {WebSocket | null} */
let socket = null;
let lastReceivedAt = 0;
let failureCount = 0;
let retryTimer = 0;
let isReconnectDisabled = false;
/** @type {(frame: Frame) => void} */
let onFrame;
/** @type {() => void} */
let onDisconnect;

const isPageVisible = () => !document.hidden && isMiniAppVisible();

/** @param {(frame: Frame) => void} frameHandler @param {() => void} disconnectHandler */
export function startConnection(frameHandler, disconnectHandler) {
  [onFrame, onDisconnect] = [frameHandler, disconnectHandler];
  openSocket();
  setInterval(
    () =>
      socket && Date.now() - lastReceivedAt > IDLE_TIMEOUT_MS ? handleDisconnect() : sendPing(),
    PING_INTERVAL_MS,
  );
  document.addEventListener("visibilitychange", checkConnection);
  addEventListener("online", checkConnection);
  addTelegramListener("visibility_changed", checkConnection);
}

/** Call it when the server has denied access, since a retry would be denied too. */
export function disableReconnect() {
  isReconnectDisabled = true;
}

/** Send `frame` if the socket is open, and return whether it was sent. @param {object} frame */
export function send(frame) {
  if (socket?.readyState !== WebSocket.OPEN) return false;
  socket.send(JSON.stringify(frame));
  return true;
}

/** A ping also acknowledges the last scene as seen, which starts the turn clock. */
export function sendPing() {
  send({ type: "ping", visible: isPageVisible() });
}

/** Reconnect if no frame arrived recently: after a phone sleeps, a dead socket may report OPEN. */
function checkConnection() {
  if (
    isPageVisible() &&
    !isReconnectDisabled &&
    (!socket || Date.now() - lastReceivedAt > 2.5 * PING_INTERVAL_MS)
  )
    openSocket();
  else sendPing();
}

function openSocket() {
  clearTimeout(retryTimer);
  socket?.close();
  const newSocket = new WebSocket(`${location.origin.replace("http", "ws")}/socket`);
  [socket, lastReceivedAt] = [newSocket, Date.now()];
  newSocket.onopen = () => {
    send(buildHelloFrame());
    sendPing();
  };
  newSocket.onmessage = (message) => {
    if (socket !== newSocket) return;
    const frame = JSON.parse(message.data);
    lastReceivedAt = Date.now();
    if (frame.type === "scene") failureCount = 0;
    onFrame(frame);
  };
  newSocket.onclose = () => socket === newSocket && handleDisconnect();
}

function handleDisconnect() {
  socket?.close();
  socket = null;
  if (isReconnectDisabled) return;
  onDisconnect();
  // Exponential backoff with jitter, so that clients do not all reconnect at once after a restart.
  const delay = Math.min(MAX_RETRY_DELAY_MS, 250 * 2 ** failureCount++) * (0.5 + Math.random() / 2);
  retryTimer = setTimeout(checkConnection, delay);
}
