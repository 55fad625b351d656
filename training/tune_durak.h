// Durak for self-play, where the engine is too slow: a copy of engine/durak/game.py. Before each
// run, train.py checks that the two agree.
#pragma once
#include "tune_learner.h"

using Pile = uint64_t;  // a bit for each card, in deck order
inline int count(Pile cards) { return __builtin_popcountll(cards); }
inline int lowest(Pile cards) { return __builtin_ctzll(cards); }
inline Pile bit(int card) { return Pile(1) << card; }
inline int suit(int card) { return card / 13; }
inline int rank(int card) { return card % 13 + 2; }
inline Pile of_suit(int suit) { return Pile(8191) << 13 * suit; }
inline Pile fellows(int card) { return Pile(0x8004002001) << card % 13; }
inline Pile higher(int card) { return of_suit(suit(card)) & -bit(card + 1); }

enum Verb { ATTACK, DEFEND, TRANSFER, SHOW, TAKE, PASS, WAIT, BEAT_OFF, PICKED_UP, WENT_OUT };
struct Move { Verb verb; int card = -1, on = -1, seat = -1; };

struct Rules {
  int players = 2, deck_size = 36;
  bool transfer = false, show_trump = false, teams = false, free = false, neighbours = false;
};

struct Durak : Rules {
  bool taken = false, over = false;
  std::vector<int> dealt;  // top first
  std::vector<Move> log;
  Pile deck = 0, hands[SEATS]{}, table = 0, ranks = 0, unbeaten = 0, discards = 0;
  Pile shown, shown_trumps = 0;
  int trump_card, trump, stock, attacker, defender, chance, limit, attacks = 0, stale = 0;
  int places[SEATS]{}, in;  // 0 while a seat is still in
  Pile attackers, passed = 0;  // a bit for each seat

  Durak(Rules rules, Dice& dice) : Rules(rules), in(players) {
    dealt.reserve(52), log.reserve(200);
    for (int card = 0; card < 52; card++)
      if (rank(card) > 14 - deck_size / 4) dealt.push_back(card), deck |= bit(card);
    dice.shuffle(dealt);
    for (int at = 0; at < 6 * players; at++) hands[(at + 1) % players] |= bit(dealt[at]);
    stock = deck_size - 6 * players;
    trump_card = dealt[deck_size - std::max(stock, 1)];
    trump = suit(trump_card), shown = bit(trump_card);
    int first = 1;
    for (int card = 13 * trump + 12; card >= 13 * trump; card--)
      for (int seat = 0; seat < players; seat++) if (hands[seat] & bit(card)) first = seat;
    face_off(first);
  }

  bool may_go_on(int seat) const { return attackers & ~passed & bit(seat) && hands[seat]; }
  // One of the seats that play waits for. Under free throw-ins, `quickest` picks which.
  int waiting_on(int quickest = 0) const {
    if (unbeaten) return defender;
    if (!free || !table) return chance;
    while (!may_go_on(quickest)) quickest = (quickest + 1) % players;
    return quickest;
  }
  int worth(int card) const { return rank(card) + 13 * (suit(card) == trump); }
  Pile beating(int card) const { return higher(card) | (suit(card) == trump ? 0 : of_suit(trump)); }
  bool opposed(int seat, int other) const { return teams ? (seat - other) % 2 : seat != other; }
  int next_in(int seat, int step = 1) const {
    do seat = (seat + step + players) % players; while (places[seat]);
    return seat;
  }
  int opponent(int of, int from) const {
    while (places[from] || !opposed(of, from)) from = (from + 1) % players;
    return from;
  }

  // For the defender, or an attacker who may move now. WAIT stands for making no move.
  void legal(int seat, std::vector<Move>& moves) const {
    moves.clear();
    const Pile hand = hands[seat];
    auto each = [&](Verb verb, Pile cards, int on = -1) {
      for (; cards; cards &= cards - 1) moves.push_back({verb, lowest(cards), on, seat});
    };
    if (seat != defender) {
      each(ATTACK, !table ? hand : attacks < limit ? hand & ranks : 0);
      if (table) moves.push_back({unbeaten ? WAIT : PASS, -1, -1, seat});
      return;
    }
    for (Pile left = unbeaten; left; left &= left - 1)
      each(DEFEND, hand & beating(lowest(left)), lowest(left));
    if (transfer && table == unbeaten) {
      const int room = std::min(6, count(hands[opponent(seat, seat)])) - attacks;
      if (room > 0) each(TRANSFER, hand & ranks);
      if (room >= 0 && show_trump) each(SHOW, hand & ranks & of_suit(trump) & ~shown_trumps);
    }
    moves.push_back({TAKE, -1, -1, seat});
  }

  void play(Move move) {
    const int seat = move.seat;
    log.push_back(move);
    if (move.card >= 0 && move.verb != SHOW)
      hands[seat] ^= bit(move.card), table |= bit(move.card), ranks |= fellows(move.card);
    if (move.verb == PASS) passed |= bit(seat);
    else if (move.verb == TAKE) taken = true, unbeaten = 0;
    else if (move.verb == DEFEND) unbeaten ^= bit(move.on);
    else if (move.verb == SHOW) shown |= bit(move.card), shown_trumps |= bit(move.card);
    else if (attacks++, !taken) unbeaten |= bit(move.card), passed = 0;
    if (move.verb == TRANSFER || move.verb == SHOW) face_off(seat);
    if (!unbeaten && !(attacks < limit && pass_the_chance())) end_bout();
  }

  void face_off(int seat) {
    attacker = chance = seat, defender = opponent(seat, seat);
    limit = std::min(6, count(hands[defender]));
    attackers = 0;
    for (int other = 0; other < players; other++)
      if (!places[other] && opposed(defender, other)) attackers |= bit(other);
    if (neighbours && !teams) attackers = bit(seat) | bit(next_in(defender));
  }

  bool pass_the_chance() {
    for (int n = 0; n < players; n++, chance = (chance + 1) % players)
      if (may_go_on(chance)) return true;
    return false;
  }

  void draw_up(int seat) {
    for (; stock && count(hands[seat]) < 6; stock--)
      hands[seat] |= bit(stock > 1 ? dealt[deck_size - stock + 1] : trump_card);
  }

  void end_bout() {
    log.push_back({taken ? PICKED_UP : BEAT_OFF, -1, -1, defender});
    if (taken) hands[defender] |= table, shown |= table, stale++;
    else discards |= table, stale = 0;
    for (int n = 0; n < players; n++)
      if ((attacker + n) % players != defender) draw_up((attacker + n) % players);
    draw_up(defender);
    const int place = 1 + players - in;
    Pile sides = 0;
    for (int seat = 0; seat < players; seat++) {
      if (hands[seat]) sides |= bit(teams ? seat % 2 : seat);
      else if (!places[seat]) places[seat] = place, in--, log.push_back({WENT_OUT, -1, -1, seat});
    }
    over = count(sides) < 2 || stale >= 60;
    if (over) return;
    if (teams) face_off(opponent(taken ? defender : attacker, defender));
    else face_off(next_in(defender - !taken));
    table = ranks = passed = attacks = taken = false;
  }

  // Ends a game of two seats, whose attacker wins (1), draws (0) or loses (-1).
  void concede(int outcome) {
    const int place = 1 + players - in;
    if (outcome >= 0) places[attacker] = place, hands[attacker] = 0;
    if (outcome <= 0) places[defender] = place, hands[defender] = 0;
    over = true;
  }

  // Once the game is over: whether the seat's side, or any other, still holds cards.
  bool holds(int seat, bool theirs) const {
    for (int other = 0; other < players; other++)
      if (hands[other] && opposed(seat, other) == theirs) return true;
    return false;
  }
  bool is_durak(int seat) const { return holds(seat, false) && !holds(seat, true); }

  // The share of its opponents that a seat has beaten.
  float score(int seat) const {
    if (teams) return 0.5 + 0.5 * (holds(seat, true) - holds(seat, false));
    auto place = [&](int of) { return places[of] ? places[of] : SEATS + 1; };
    float beaten = -0.5;
    for (int other = 0; other < players; other++)
      beaten += (place(seat) < place(other)) + 0.5 * (place(seat) == place(other));
    return beaten / (players - 1);
  }
};
