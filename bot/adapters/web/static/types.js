// Types of the server's frames and of the layout geometry. Only the type checker reads this file.

/**
 * @typedef {{label: string, token: string, style: string}} Button
 * @typedef {{text: string, kind: "" | "strong" | "place" | "place first" | "note"}} Line
 * @typedef {{title: string, lines: Line[], rows: Button[][], picture?: string}} Screen
 */

/**
 * @typedef {object} Offer A legal move that the server offers to the viewer.
 * @property {string[]} cards The notation of each hand card that the move plays.
 * @property {string | null} on The notation of the target card, if the move has one.
 * @property {string} label
 * @property {string} token The callback data that makes the move.
 */

/**
 * @typedef {object} Card
 * @property {string} card The notation, which duplicate cards share.
 * @property {string} art The id of the SVG symbol.
 * @property {string} [whole] The id of the SVG symbol to use when no card overlaps this one.
 * @property {string} label
 * @property {"hand" | "under" | "over" | "row" | "trump" | "played"} zone
 * @property {number} slot The index within `zone`.
 * @property {boolean} [fresh] Whether the card has just been drawn.
 */

/**
 * @typedef {object} Seat
 * @property {number} seat
 * @property {string} name
 * @property {number} cards The hand size.
 * @property {string} count `cards`, formatted in the language's digits.
 * @property {number} side
 * @property {boolean} moving
 * @property {{text: string, icon: string, tone: string} | null} role
 * @property {string} score
 * @property {string} team
 * @property {boolean} cap
 * @property {boolean} computer
 * @property {[number, number] | null} clock The remaining and total turn time, in milliseconds.
 */

/**
 * @typedef {object} Game
 * @property {string} id
 * @property {number} step
 * @property {number} turn The number of the bout or turn.
 * @property {string} felt
 * @property {number | null} you The viewer's seat index, or null for a spectator.
 * @property {Seat[]} seats Clockwise, starting with the viewer's seat.
 * @property {{cards: number, count: string, captions: string[], suit: string}} stock
 * @property {Card[]} cards
 * @property {{step: number, seat: number, on: string | null, cards: Card[]}[]} plays
 * @property {number | null} taker The seat that took the cards that last left the table.
 * @property {string[]} log
 * @property {string} prompt
 * @property {string[]} notices
 * @property {Offer[]} offers
 * @property {Button[]} buttons
 */

/**
 * @typedef {object} LocaleFields
 * @property {string} language
 * @property {string} direction
 * @property {Record<string, string>} [words] UI translations, sent only when `language` changes.
 */

/**
 * @typedef {object} SceneFields
 * @property {"scene"} type
 * @property {string} series
 * @property {string} title
 * @property {Button[][]} [menu] Sent only when it changes.
 * @property {Game} [game]
 * @property {Screen} [screen]
 * @property {import("./standings.js").Standings} [standings] Present for a tournament.
 * @property {boolean} [start] Whether `screen` is the start screen or an invitation.
 * @property {string[]} [hero] The SVG symbol ids of the start screen's decorative cards.
 * @property {string} [name] The guest's name, present when it is editable.
 * @property {string} [invitation] The invitation URL.
 * @property {string[]} [reactions]
 */

/**
 * @typedef {LocaleFields & SceneFields} SceneFrame
 * @typedef {LocaleFields & {type: "denied", code: string, text: string, start?: boolean}} DeniedFrame
 * @typedef {{type: "reply", token: string, refusal?: string, notice?: string, screen?: Screen}} ReplyFrame
 * @typedef {{type: "reaction", seat: number, emoji: string}} ReactionFrame
 * @typedef {{type: "welcome", key: string, guest: boolean}} WelcomeFrame
 * @typedef {SceneFrame | DeniedFrame | ReplyFrame | ReactionFrame | WelcomeFrame | {type: "pong"}} Frame
 */

/**
 * @typedef {{x: number, y: number, width: number, height: number}} Rect
 * @typedef {{hand: Rect, play: Rect, stock: Rect}} ZoneRects
 */

/**
 * @typedef {object} CardPosition `x` and `y` are the card's centre. Lengths are in pixels.
 * @property {number} x
 * @property {number} y
 * @property {number} width
 * @property {number} rotation Clockwise, in degrees.
 * @property {number} z
 */

export {};
