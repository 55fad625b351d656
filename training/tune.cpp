// What train.py calls: the learner, and Durak's self-play.
#include <string>

#include "tune_tables.h"

struct Training {
  Learner learner;
  Trail trails[SEATS];
  std::optional<Club> club;
};

extern "C" {

Training* start(int width, const int* hidden, int layers, double reuse, double caution) {
  return new Training{Learner(width, {hidden, hidden + layers}, reuse, caution)};
}
void set_left(Training* training, double left) { training->learner.left = left; }
int choose(Training* training, int seat, const Byte* options, int count) {
  std::vector<Values> values;
  training->learner.weigh(options, count, values);
  return training->learner.choose(training->trails[seat], options, values.data(), count);
}
void finish(Training* training, int seat, double reward) {
  training->learner.finish(training->trails[seat], reward);
}
int write_weights(Training* training, float* out) {
  const auto weights = training->learner.net.written(training->learner.blend);
  return std::copy(weights.begin(), weights.end(), out) - out;
}
void play_durak(Training* training, int crowd, int games) {
  if (!training->club) training->club.emplace(training->learner, crowd);
  training->club->play(games);
}

// A random game as lines of numbers: the rules and the deck, then for each move the seat, the
// number of legal moves, the move and its inputs.
const char* sample_durak(int crowd, int seed) {
  static std::string text;
  Dice dice{std::mt19937_64(seed)};
  Durak game(any_rules(dice, crowd), dice);
  auto line = [](std::vector<int> numbers, auto first, auto last) {
    numbers.insert(numbers.end(), first, last);
    for (int number : numbers) text += std::to_string(number) + ' ';
    text += '\n';
  };
  text.clear();
  line({game.players, game.transfer, game.show_trump, game.teams, game.free, game.neighbours},
       game.dealt.begin(), game.dealt.end());
  std::vector<Move> moves;
  Byte inputs[MOST_INPUTS];
  while (!game.over) {
    int seat = dice.below(game.players);
    if (!(game.free && game.table && game.may_go_on(seat))) seat = game.waiting_on(seat);
    game.legal(seat, moves);
    const Move move = moves[dice.below(moves.size())];
    line({seat, int(moves.size()), move.verb, move.card, move.on}, inputs,
         Options(game, seat).after(move, inputs));
    if (move.verb != WAIT) game.play(move);
  }
  return text.c_str();
}
}
