// Synthesised sound effects, with matching haptic feedback in Telegram.

import { readStorage, writeStorage } from "./storage.js";
import { postTelegramEvent } from "./telegram.js";

/** Each tone is [frequency in hertz, delay in seconds, duration in seconds]. */
const TONE_SEQUENCES = {
  turn: [
    [660, 0, 0.12],
    [880, 0.1, 0.2],
  ],
  error: [[196, 0, 0.16]],
  gameOver: [
    [523, 0, 0.18],
    [659, 0.14, 0.18],
    [784, 0.28, 0.18],
    [1047, 0.42, 0.4],
  ],
};
const HAPTIC_STYLES = { card: "light", turn: "medium", error: "rigid", gameOver: "heavy" };

/** @type {AudioContext | null} */
let audioContext = null;
/** @type {AudioBuffer | null} */
let noiseBuffer = null;
let muted = readStorage("localStorage", "muted") === "yes";

export const isMuted = () => muted;

export function toggleSound() {
  muted = !muted;
  writeStorage("localStorage", "muted", muted ? "yes" : "");
}

// The autoplay policy lets an AudioContext run only after a user gesture.
for (const eventType of ["pointerup", "keydown"]) {
  addEventListener(eventType, () => (audioContext ??= new AudioContext()).resume(), {
    capture: true,
  });
}

/** @param {keyof typeof HAPTIC_STYLES} effect */
export function playFeedback(effect) {
  postTelegramEvent("web_app_trigger_haptic_feedback", {
    type: "impact",
    impact_style: HAPTIC_STYLES[effect],
  });
  if (muted || audioContext?.state !== "running") return;
  if (effect === "card")
    return playSource(audioContext, createNoiseSource(audioContext), 0.08, 0.07);
  for (const [frequency, delay, duration] of TONE_SEQUENCES[effect]) {
    playSource(
      audioContext,
      new OscillatorNode(audioContext, { frequency, type: "triangle" }),
      delay,
      duration,
    );
  }
}

/** @param {AudioContext} context */
function createNoiseSource(context) {
  if (!noiseBuffer) {
    noiseBuffer = context.createBuffer(1, 1500, context.sampleRate);
    noiseBuffer
      .getChannelData(0)
      .forEach((_, index, samples) => (samples[index] = Math.random() * 2 - 1));
  }
  return new AudioBufferSourceNode(context, { buffer: noiseBuffer, playbackRate: 0.35 });
}

/**
 * @param {AudioContext} context
 * @param {AudioScheduledSourceNode} source
 * @param {number} delay In seconds.
 * @param {number} duration In seconds.
 */
function playSource(context, source, delay, duration) {
  const gainNode = new GainNode(context, { gain: 0 });
  const startTime = context.currentTime + delay;
  gainNode.gain
    .setValueAtTime(0.16, startTime)
    .exponentialRampToValueAtTime(0.001, startTime + duration);
  source.connect(gainNode).connect(context.destination);
  source.start(startTime);
  source.stop(startTime + duration);
}
