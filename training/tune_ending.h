// Solves a small ending of two seats, so that a game between strong players can stop early with
// the result of perfect play. engine/ai/durak/endgame.py is the search that the hard player uses.
#pragma once
#include <optional>

#include "tune_durak.h"

class Ending {
 public:
  // The attacker's result at the start of a bout: 1, 0 or -1. Nothing if the search is too long.
  std::optional<int> solve(const Durak& of, int positions) {
    game = &of, budget = positions, trumps = of_suit(of.trump), bouts = 0;
    showable = of.show_trump ? trumps & ~of.shown_trumps : 0;
    const Pile attacker = of.hands[of.attacker], defender = of.hands[of.defender];
    const int outcome = bout(attacker, defender, true) ? 1 : bout(attacker, defender, false) - 1;
    return budget < 0 ? std::nullopt : std::optional(outcome);
  }

 private:
  const Durak* game;
  Pile trumps, showable;
  int budget, bouts;
  std::vector<uint64_t> known = std::vector<uint64_t>(1 << 13);  // a hash, and its answer

  template <class Test> bool any(Pile cards, Test test) {
    for (Pile part : {cards & ~trumps, cards & trumps})
      while (part) {
        const int low = lowest((part | part >> 13 | part >> 26 | part >> 39) & 8191);
        const int card = lowest(part & fellows(low));
        if (test(card)) return true;
        part ^= bit(card);
      }
    return false;
  }

  // Each of these says whether the attacker wins or, unless `strict`, at least draws.
  bool bout(Pile attacker, Pile defender, bool strict) {
    if (!attacker || !defender) return defender || (!attacker && !strict);
    uint64_t key = 4 * game->trump + 2 * game->transfer + strict;
    for (Pile part : {Pile(0), attacker, defender, showable & (attacker | defender)})
      key = (key ^ key >> 29 ^ part) * 0x9E3779B97F4A7C15;
    uint64_t& slot = known[key >> 51];
    if ((slot ^ key) < 2) return slot & 1;
    if (++bouts > 20) budget = -1;
    const bool wins = attack(attacker, defender, 0, 0, std::min(6, count(defender)), strict);
    bouts--;
    if (budget >= 0) slot = (key & ~1ull) | wins;
    return wins;
  }

  bool attack(Pile attacker, Pile defender, Pile table, Pile ranks, int room, bool strict) {
    return any(!room ? 0 : table ? attacker & ranks : attacker, [&](int card) {
      return !defend(attacker ^ bit(card), defender, table | bit(card), ranks | fellows(card),
                     room - 1, bit(card), strict);
    }) || (table && !bout(defender, attacker, !strict));
  }

  bool pile_on(Pile attacker, Pile defender, Pile fitting, int room, bool strict) {
    return any(room ? attacker & fitting : 0, [&](int card) {
      fitting ^= bit(card);
      return pile_on(attacker ^ bit(card), defender | bit(card), fitting, room - 1, strict);
    }) || bout(attacker, defender, strict);
  }

  // But this one says whether the defender prevents it.
  bool defend(Pile attacker, Pile defender, Pile table, Pile ranks, int room, Pile due, bool strict) {
    if (--budget < 0) return false;
    const Pile rest = due & (due - 1);
    if (any(defender & game->beating(lowest(due)), [&](int card) {
          const Pile kept = defender ^ bit(card), laid = table | bit(card), wider = ranks | fellows(card);
          return rest ? defend(attacker, kept, laid, wider, room, rest, strict)
                      : !attack(attacker, kept, laid, wider, room, strict);
        }))
      return true;
    if (game->transfer && table == due) {
      const int spare = std::min(6, count(attacker)) - count(table);
      if (spare > 0 && any(defender & ranks, [&](int card) {
            const Pile sent = table | bit(card);
            return !defend(defender ^ bit(card), attacker, sent, ranks, spare - 1, sent, !strict);
          }))
        return true;
      if (spare >= 0 && any(defender & ranks & showable, [&](int card) {
            showable ^= bit(card);
            const bool held = defend(defender, attacker, table, ranks, spare, due, !strict);
            showable ^= bit(card);
            return !held;
          }))
        return true;
    }
    return !pile_on(attacker, defender | table, ranks, room, strict);
  }
};
