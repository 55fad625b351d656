// A copy of engine/ai/durak/features.py and inference.py. Before each run, train.py checks it.
#pragma once
#include "tune_durak.h"

constexpr int MOST_INPUTS = 640;

// What one or more other seats may hold.
struct Holding {
  Pile known = 0, unseen = 0, fresh = 0, old = 0;
  int hidden = 0, all_odds = 1;

  Holding() = default;
  Holding(Pile seen, int held, Pile pool, Pile lately = 0, Pile earlier = 0)
      : known(seen), unseen(pool), hidden(held - count(seen)) {
    if (hidden == count(unseen)) known |= unseen, hidden = 0;
    if (!hidden) unseen = 0;
    fresh = unseen & lately, old = unseen & earlier & ~lately;
    all_odds = std::max(odds(unseen), 1);
  }
  int odds(Pile cards) const {
    return 8 * count(unseen & cards) - 7 * count(fresh & cards) - 5 * count(old & cards);
  }
  int expected(Pile cards) const {
    return std::min(32, 8 * count(known & cards) + 8 * hidden * odds(cards) / all_odds);
  }
};

class Options {
 public:
  Options(const Durak& game, int seat) : game(game), seat(seat) {
    defending = seat == game.defender;
    faced = defending ? game.chance : game.defender, onward = game.opponent(seat, seat);
    hand = game.hands[seat], trumps = of_suit(game.trump);
    abroad = game.deck & ~(hand | game.table | game.discards);
    const Pile unseen = abroad & ~game.shown;
    auto holding = [&](int of) {
      const auto [fresh, old] = probably_lacks(of);
      return Holding(known(of), held(of), unseen, fresh, old);
    };
    rival = holding(faced), target = onward == faced ? rival : holding(onward);
    Pile their_cards = 0;
    for (int other = 0; other < game.players; other++)
      if (game.attackers & bit(other) && other != seat && other != faced)
        their_cards |= game.hands[other];
    crowd = Holding(their_cards & game.shown, count(their_cards), unseen);
    auto order = [&](int of) { return of == game.trump ? -1 : 4 * int(hand >> 13 * of & 8191) + of; };
    for (int of = 0; of < 4; of++) {
      for (int other = 0; other < 4; other++) slots[of] += order(other) < order(of);
      suits[slots[of]] = of;
    }

    int others[SEATS], left = 0;
    for (int other = game.next_in(seat); other != seat; other = game.next_in(other)) {
      others[left++] = other;
      if (other != faced) others_short += std::max(6 - held(other), 0);
    }
    next = shared;
    tally(unseen & ~rival.known);
    if (game.players > 2) {
      brief(known(onward)), brief(known(others[left - 1]));
      for (int slot = 0; slot < 4; slot++)
        if (slot < left - 1) about_seat(others[slot]);
        else next = std::fill_n(next, 15, 0);
      about_seat(others[left - 1]), steps(left, 2, 3, 4, 5);
      put(count(game.attackers) - count(game.passed), game.teams, game.free,
          game.neighbours && !game.teams && left > 2, game.players);
    }
    put(game.stock ? rank(game.trump_card) - 1 : 0, defending, seat == game.attacker,
        game.transfer, game.transfer && game.show_trump, game.deck_size == 24, game.deck_size == 52,
        rival.hidden);
    for (int of : suits) put(rival.expected(of_suit(of)));
    stock_steps(game.stock);
    shared_size = next - shared;
  }

  // Writes the move's inputs, and gives their end.
  Byte* after(Move move, Byte* out) {
    next = std::copy_n(shared, shared_size, out);
    const bool onwards = move.verb == TRANSFER || move.verb == SHOW;
    Pile mine = hand, his = rival.known, table = game.table, ranks = game.ranks;
    int room = (onwards ? std::min(6, held(onward)) : game.limit) - game.attacks;
    int his_count = held(faced);
    if (move.card >= 0 && move.verb != SHOW) {
      mine ^= bit(move.card), table |= bit(move.card), ranks |= fellows(move.card);
      room -= move.verb != DEFEND;
    }
    const int laid = count(table);
    if (move.verb == TAKE) mine |= table, table = 0;
    else if (game.taken) his |= table, his_count += laid, table = 0;

    const Byte* counts = tally(mine);
    for (int at = 52; at < 65; at++) put(std::max(counts[at] - 1, 0));
    for (int at = 65; at < 69; at++) put(counts[at] > 0);
    tally(his), brief(table);
    const int kind = move.verb == ATTACK ? (game.taken ? 2 : game.table != 0)
                                         : 2 + move.verb + game.taken + (move.verb == WAIT);
    for (int at = 0; at < 10; at++) put(at == kind);
    const int my_draw = std::max(6 - count(mine), 0), his_draw = std::max(6 - his_count, 0);
    const int before_me = (his_draw + others_short) * (defending && !onwards);
    hand_steps(count(mine)), hand_steps(his_count), few(counts[65]), few(room);
    stock_steps(game.stock - my_draw - his_draw - others_short);
    bool stuck = false;
    if (move.verb == DEFEND)
      for (Pile left = game.unbeaten ^ bit(move.on); left; left &= left - 1)
        stuck |= !(mine & game.beating(lowest(left)));
    const Holding& facing = onwards ? target : rival;
    put(room, laid, std::min(my_draw, std::max(game.stock - before_me, 0)),
        before_me < game.stock && game.stock <= before_me + my_draw, count(mine & ranks & ~trumps),
        count(mine & ranks & trumps), room ? facing.expected(ranks & ~trumps) : 0,
        room ? facing.expected(ranks & trumps) : 0, room ? crowd.expected(ranks & ~trumps) : 0,
        count(game.unbeaten) - (move.verb == DEFEND), stuck, count(mine & game.shown_trumps),
        count((mine | mine >> 13 | mine >> 26 | mine >> 39) & 8191));
    for (int of : suits) {
      const Pile own = mine & of_suit(of), over = own ? higher(63 - __builtin_clzll(own)) : of_suit(of);
      put(count(abroad & over), count(abroad & of_suit(of) & ~over), rival.expected(over),
          room ? rival.expected(over & ranks) + crowd.expected(over & ranks) : 0);
    }
    if (move.card >= 0) about(move, mine, facing);
    else next = std::fill_n(next, 27, 0);
    return next;
  }

 private:
  const Durak& game;
  const int seat;
  bool defending;
  Pile hand, abroad, trumps;
  Holding rival, target, crowd;
  int faced, onward, others_short = 0, slots[4]{}, suits[4], shared_size;
  Byte shared[MOST_INPUTS], *next;

  Pile known(int of) const { return game.hands[of] & game.shown; }
  int held(int of) const { return count(game.hands[of]); }

  template <class... Counts> void put(Counts... counts) {
    Byte* to = next;
    ((*to++ = counts), ...);
    next = to;
  }
  template <class... Edges> void steps(int n, Edges... edges) { put((n >= edges)...); }
  void few(int n) { steps(n, 1, 2, 3, 4); }
  void hand_steps(int n) { steps(n, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15); }
  void stock_steps(int n) { steps(n, 1, 2, 3, 4, 6, 8, 11, 14, 18, 22, 30); }

  Byte* tally(Pile cards) {
    Byte* counts = next;
    next = std::fill_n(next, 71, 0);
    int heights[2]{};
    for (int slot = 0; slot < 4; slot++) {
      Pile own = cards >> 13 * suits[slot] & 8191;
      counts[65 + slot] = count(own);
      for (; own; own &= own - 1) {
        const int height = lowest(own);
        counts[13 * slot + height] = 1, counts[52 + height] += slot > 0, heights[slot > 0] += height;
      }
    }
    counts[69] = heights[0], counts[70] = heights[1];
    return counts;
  }

  void brief(Pile cards) {
    Byte* counts = tally(cards);
    std::memmove(counts + 13, counts + 52, 19), next -= 39;
  }

  void about_seat(int of) {
    const Pile its_trumps = known(of) >> 13 * game.trump & 8191;
    steps(held(of), 1, 2, 3, 4, 5, 6, 7, 9);
    put(held(of), count(known(of)), count(its_trumps), its_trumps ? 64 - __builtin_clzll(its_trumps) : 0,
        of == game.defender, bool(game.attackers & ~game.passed & bit(of)), !game.opposed(seat, of));
  }

  std::pair<Pile, Pile> probably_lacks(int of) const {
    Pile fresh = 0, old = 0, ranks = 0, cover = 0;
    for (size_t at = std::max<int>(game.log.size() - 32, 0); at < game.log.size(); at++) {
      const Move& move = game.log[at];
      if (move.seat == of) {
        if (move.verb == PASS) fresh |= ranks & ~trumps;
        if (move.verb == TAKE) fresh |= cover;
        if (move.verb == DEFEND)
          fresh |= higher(move.on) & ~(suit(move.card) == suit(move.on) ? higher(move.card) : 0);
      }
      if (move.card >= 0 && move.verb != SHOW) {
        ranks |= fellows(move.card);
        if (move.on < 0) cover = higher(move.card);
      }
      if (move.verb == BEAT_OFF || move.verb == PICKED_UP) {
        ranks = 0;
        if (move.verb == BEAT_OFF || move.seat != of) old |= fresh, fresh = 0;
      }
    }
    return {fresh, old};
  }

  void about(Move move, Pile mine, const Holding& facing) {
    const int card = move.card, trump = suit(card) == game.trump;
    const int attack = move.on < 0 && move.verb != SHOW && !game.taken;
    const Pile beaters = game.beating(card), above = higher(card), own = of_suit(suit(card));
    const Pile same = fellows(card), possible = facing.known | facing.unseen;
    put(trump, trump * (rank(card) - 1), rank(card), bool(game.ranks & same),
        count(mine & same & ~trumps), bool(mine & same & trumps), count(mine & own),
        count(mine & above), facing.expected(same & ~game.ranks), crowd.expected(same & ~game.ranks),
        facing.expected(own & ~above), facing.expected(above), count(abroad & above),
        count(abroad & own & ~above), count(abroad & same), bool(game.shown & bit(card)),
        attack * std::min(8, facing.expected(above)), attack * std::min(8, facing.expected(beaters)),
        attack && facing.known & above, attack && facing.known & beaters,
        attack && !(possible & above), attack && !(possible & beaters),
        attack * facing.expected(beaters & (game.ranks | same)),
        attack * facing.expected(above & spread(mine)),
        attack * game.transfer * facing.expected(same), move.on >= 0 && suit(move.on) != suit(card),
        move.on >= 0 && suit(move.on) == suit(card) ? rank(card) - rank(move.on) : 0);
  }

  // Every card that shares a rank with one of these.
  static Pile spread(Pile cards) {
    return ((cards | cards >> 13 | cards >> 26 | cards >> 39) & 8191) * fellows(0);
  }
};
