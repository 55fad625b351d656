// Web Storage access that does not throw when the browser denies it, as it may in an iframe.

/** @typedef {"localStorage" | "sessionStorage"} StorageArea */

/**
 * Return the value of `key`, or "" if it is missing or `area` is unavailable.
 * @param {StorageArea} area
 * @param {string} key
 */
export function readStorage(area, key) {
  try {
    return window[area].getItem(`durakdos.${key}`) ?? "";
  } catch {
    return "";
  }
}

/**
 * Store `value` under `key`, and return whether the write succeeded.
 * @param {StorageArea} area
 * @param {string} key
 * @param {string} value
 */
export function writeStorage(area, key, value) {
  try {
    window[area].setItem(`durakdos.${key}`, value);
    return true;
  } catch {
    return false;
  }
}
