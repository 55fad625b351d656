// The Durak games that the learner plays: many at once, so that their options are weighed together.
#pragma once
#include "tune_ending.h"
#include "tune_features.h"

// The share of games in which every seat is the learner's, with two players and with more.
constexpr double DUEL_SELF_PLAY = 0.35, CROWD_SELF_PLAY = 0.06;
constexpr double SOLVED = 0.85;     // of self-play, the share that stops at a solved ending
constexpr float DURAK_DREAD = 0.2;  // the share of the reward that is for not being the durak
// Hoarding gains next to nothing and looks foolish, so while there is a stock a take costs this
// much for each card over six that the hand comes to.
constexpr float HOARDING = 0.006;
constexpr int TABLES = 192, ENDING_BUDGET = 1500;

// The lobby's presets, at any size and with any deck.
inline Rules any_rules(Dice& dice, bool crowd) {
  Rules rules;
  constexpr int CROWDS[] = {3, 4, 4, 4, 5, 5, 6, 6, 6, 6};  // an edge is hardest to find at six
  if (crowd) rules.players = CROWDS[dice.below(10)];
  const bool duel = rules.players == 2;
  if (dice.chance() < (duel ? 0.25 : 0.4))
    rules.deck_size = rules.players <= 4 && dice.below(2) ? 24 : 52;
  rules.free = dice.chance() < (duel ? 0.35 : 0.57);
  rules.transfer = dice.chance() < (!rules.free ? 0.05 : duel ? 0.7 : 0.5);
  rules.show_trump = rules.transfer && dice.chance() < 0.3;
  rules.neighbours = dice.chance() < 0.05 || (!rules.free && rules.players >= 5);
  rules.teams = (rules.players == 4 || rules.players == 6) && dice.chance() < 0.3;
  return rules;
}

// A sparring partner, who plays its cheapest card by rules of thumb and now and then the next one.
struct Thrifty {
  double slips;
  bool crafty;  // minds pairs, transfers, and gives up a defence that must fail

  explicit Thrifty(Dice& dice) : slips(0.2 * dice.chance() * dice.chance()), crafty(dice.below(2)) {}

  Move choose(const Durak& game, const std::vector<Move>& moves, Dice& dice) const {
    constexpr double GIVE_UP = 50, NEVER = 99;
    const Pile trumps = of_suit(game.trump);
    auto cost = [&](Move move) -> double {
      if (move.card < 0) return GIVE_UP;
      const Pile hand = game.hands[move.seat];
      const bool trump = bit(move.card) & trumps;
      const int worth = game.worth(move.card);
      if (move.verb == SHOW) return crafty ? -20 : NEVER;
      if (move.verb == TRANSFER) return !crafty ? NEVER : trump ? 40 : -30;
      if (move.verb == ATTACK && game.table && trump)
        return game.stock || (crafty && game.taken && count(hand) > 1) ? NEVER : worth;
      if (!crafty) return worth;
      if (move.verb == ATTACK && !game.table && !trump)
        return worth - count(hand & fellows(move.card) & ~trumps) * (game.stock ? 1.5 : 6);
      if (move.verb == ATTACK) return worth;
      for (Pile left = game.unbeaten ^ bit(move.on); left; left &= left - 1)
        if (!(hand & ~bit(move.card) & game.beating(lowest(left)))) return NEVER;
      return worth - 2.5 * bool(game.ranks & bit(move.card));
    };
    std::optional<Move> best[2];
    double least[2] = {NEVER, NEVER};
    for (Move move : moves) {
      const double its = cost(move) + 0.1 * dice.chance();
      if (its < least[0]) best[1] = best[0], least[1] = least[0], best[0] = move, least[0] = its;
      else if (its < least[1]) best[1] = move, least[1] = its;
    }
    return *best[best[1] && dice.chance() < slips];
  }
};

struct Table {
  Durak game;
  Thrifty partner;
  Pile learning = 0, waiting = 0;  // the learner's seats, and those that have just chosen to wait
  bool solving = false;
  int quickest, seat = 0;
  std::vector<Move> moves;

  Table(Rules rules, Dice& dice)
      : game(rules, dice), partner(dice), quickest(dice.below(rules.players)) {}

  // Plays on until the learner has a choice of `moves` for `seat`. False once the game is over.
  bool advance(Dice& dice, Ending& ending) {
    while (!game.over) {
      if (solving && !game.table && !game.stock && game.in == 2)
        if (const auto outcome = ending.solve(game, ENDING_BUDGET))
          return game.concede(*outcome), false;
      game.legal(seat = next_to_move(), moves);
      if (moves.size() == 1) play(moves[0]);
      else if (learning & bit(seat)) return true;
      else play(partner.choose(game, moves, dice));
    }
    return false;
  }

  // Free throw-ins come before the defence. With nobody to race, the learner waits to see it.
  int next_to_move() const {
    if (game.free && game.unbeaten)
      for (int n = 0; n < game.players; n++) {
        const int other = (quickest + n) % game.players;
        const Pile patient = waiting | (count(game.attackers) == 1 ? learning : 0);
        if (game.may_go_on(other) && !(patient & bit(other))) return other;
      }
    return game.waiting_on(quickest);
  }

  void play(Move move) {
    if (move.verb == WAIT) waiting |= bit(move.seat);
    else waiting = 0, game.play(move);
  }

  float cost(Move move) const {
    if (move.verb != TAKE || !game.stock) return 0;
    return HOARDING * std::max(count(game.hands[move.seat] | game.table) - 6, 0);
  }

  // From -1 to 1: for the seat's place, and for not being the durak.
  float reward(int of) const {
    const float place = 2 * game.score(of) - 1;
    if (game.teams || game.players == 2) return place;
    const bool last = game.hands[of] || (!game.holds(of, true) &&
        game.places[of] == *std::max_element(game.places, game.places + game.players));
    return place + DURAK_DREAD * (1 - last - game.is_durak(of) - place);
  }
};

class Club {
 public:
  Club(Learner& learner, bool crowd) : learner(learner), dice(learner.dice), crowd(crowd) {
    for (int at = 0; at < TABLES; at++) tables.push_back(deal());
  }

  void play(int games) {
    const int width = learner.net.width;
    std::vector<Byte> inputs;
    std::vector<Values> values;
    for (wanted += games; wanted > 0;) {
      size_t used = 0;
      for (int at = 0; at < TABLES; at++) {
        Table& table = tables[at];
        for (; !table.advance(dice, ending); table = deal(), wanted--)
          for (int seat = 0; seat < table.game.players; seat++) {
            trails[at][seat].company = company(table);
            learner.finish(trails[at][seat], table.reward(seat));
          }
        inputs.resize(std::max(inputs.size(), used + (table.moves.size() + 1) * width));
        Options options(table.game, table.seat);
        for (Move move : table.moves) options.after(move, &inputs[used]), used += width;
      }
      values.clear();
      learner.weigh(inputs.data(), used / width, values);
      for (int at = 0, first = 0; at < TABLES; first += tables[at++].moves.size()) {
        Table& table = tables[at];
        Trail& trail = trails[at][table.seat];
        trail.company = company(table);
        const int choice = learner.choose(trail, &inputs[first * width], &values[first], table.moves.size());
        trail.costs.back() = table.cost(table.moves[choice]);
        table.play(table.moves[choice]);
      }
    }
  }

 private:
  Learner& learner;
  Dice& dice;
  const bool crowd;
  Ending ending;
  std::vector<Table> tables;
  Trail trails[TABLES][SEATS];
  int wanted = 0;

  static Company company(const Table& table) {
    return count(table.learning) == table.game.players ? STRONG : WEAK;
  }

  Table deal() {
    Table table(any_rules(dice, crowd), dice);
    const int players = table.game.players;
    if (dice.chance() < (players == 2 ? DUEL_SELF_PLAY : CROWD_SELF_PLAY)) {
      table.learning = bit(players) - 1, table.solving = dice.chance() < SOLVED;
    } else {
      table.learning = bit(dice.below(players));
      if (players > 3) table.learning |= bit(dice.below(players));
    }
    return table;
  }
};
