// Renders a tournament's standings. A seated player's row has a button that opens their table.

import { createButton, createElement } from "./dom.js";

/**
 * @typedef {object} StandingsRow
 * @property {string} rank
 * @property {string} medal
 * @property {string} name
 * @property {string} points
 * @property {string} games
 * @property {string} doing The player's status text.
 * @property {string} token Empty unless the player is at a table.
 * @property {boolean} own Whether the row is the viewer's.
 */

/** @typedef {{headings: string[], rows: StandingsRow[]}} Standings */

/** @param {Standings} standings @param {(token: string) => void} onClick */
export function createStandingsTable({ headings, rows }, onClick) {
  const [playerHeader, ...statHeaders] = headings.map((heading) =>
    createElement("th", "", heading),
  );
  playerHeader.colSpan = 3;
  const rowElements = rows.map((row) => {
    const status = row.token ? createButton(`👁 ${row.doing}`, () => onClick(row.token)) : row.doing;
    const points = createElement("bdi", "", row.points);
    return createElement(
      "tr",
      row.own ? "own" : "",
      createElement("td", "rank", row.medal || row.rank),
      createElement("td", "player", createElement("bdi", "", row.name)),
      createElement("td", "status", status),
      createElement("td", "points", points),
      createElement("td", "games", row.games),
    );
  });
  const tableHead = createElement(
    "thead",
    "",
    createElement("tr", "", playerHeader, ...statHeaders),
  );
  return createElement("table", "standings", tableHead, createElement("tbody", "", ...rowElements));
}
