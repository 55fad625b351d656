// DOM helpers. Strings are always inserted as text nodes, never parsed as HTML.

/** @import { Button } from "./types.js" */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/** The client's UI strings in the current language. @type {Record<string, string>} */
export const translations = {};

/** @param {string} id */
export function getElement(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string | null | false)} children
 */
export function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 * @param {...Node} children
 */
export function createSvgElement(tag, attributes, ...children) {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** @param {string} name A suit, or another icon in the sprite sheet. */
export function createIcon(name, className = "") {
  return createSvgElement(
    "svg",
    { class: className, "aria-hidden": "true" },
    createSvgElement("use", { href: `#sign-${name}` }),
  );
}

/** @param {string} label @param {() => void} onClick */
export function createButton(label, onClick, style = "plain") {
  const element = createElement("button", `button ${style}`, label);
  element.addEventListener("click", onClick);
  return element;
}

/** @param {Button[][]} rows @param {(token: string) => void} onClick */
export function createButtonRows(rows, onClick) {
  return rows.map((row) =>
    createElement(
      "div",
      "row",
      ...row.map((button) => createButton(button.label, () => onClick(button.token), button.style)),
    ),
  );
}

/** @type {WeakMap<Element, string>} */
const renderedSignatures = new WeakMap();

/**
 * Rebuild the children of `element` if `data` has changed, keeping focus at the same button index.
 * @param {HTMLElement} element
 * @param {unknown} data
 * @param {() => (Node | string | null | false)[]} buildChildren
 */
export function renderIfChanged(element, data, buildChildren) {
  const signature = JSON.stringify(data);
  if (renderedSignatures.get(element) === signature) return;
  renderedSignatures.set(element, signature);
  const listButtons = () => [...element.querySelectorAll("button")];
  const focusedIndex = listButtons().findIndex((button) => button === document.activeElement);
  element.replaceChildren(...buildChildren().filter((child) => child !== null && child !== false));
  if (focusedIndex >= 0) (listButtons()[focusedIndex] ?? listButtons().at(-1))?.focus();
}

export const reducedMotionQuery = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * Set the attribute only if `value` differs, since even an identical write recalculates styles.
 * @param {Element} element
 * @param {string} name
 * @param {unknown} value
 */
export function updateAttribute(element, name, value) {
  if (element.getAttribute(name) !== String(value)) element.setAttribute(name, String(value));
}
