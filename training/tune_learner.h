// Learns the value of an option by Q(lambda): each option that was played is pulled toward a blend
// of the seat's later estimates and the outcome. It knows no game. See train.py.
#pragma once
#include "tune_network.h"

constexpr int SEATS = 6, WARM_UP = 20'000, MEMORY = 400'000, BATCH = 4 * CHUNK;
constexpr float LAMBDA = 0.65, RATE = 1.1e-3, WOBBLE = 0.03, WHIM = 0.02;

// An option has a value for each kind of company, and the choice goes by a blend of the two.
enum Company { WEAK, STRONG };
struct Values { float among[2]; };

// A seat's choices since its last outcome.
struct Trail {
  Company company = WEAK;
  std::vector<Byte> inputs;
  std::vector<float> values, costs;  // a cost counts against its choice, and the earlier ones
};

class Learner {
 public:
  double left = 1;  // falls to 0 toward the end, and the rate and the trying of options with it
  Dice dice;
  Network net;
  std::vector<float> blend;

  // Each choice is learnt from `reuse` times. `caution` is the share of STRONG in the blend.
  Learner(int width, std::vector<int> hidden, double reuse, float caution)
      : net(width, hidden, dice), blend{1 - caution, caution}, reuse(reuse),
        inputs(size_t(MEMORY) * width) {}

  void weigh(const Byte* options, int count, std::vector<Values>& values) {
    for (int rows; count; count -= rows) {
      rows = std::min(count, CHUNK);
      for (int row = 0; row < rows; row++, options += net.width) net.give(row, options);
      const float* out = net.run(rows);
      for (int row = 0; row < rows; row++, out += OUTPUTS) values.push_back({out[0], out[1]});
    }
  }

  float blended(Values of) const { return blend[0] * of.among[0] + blend[1] * of.among[1]; }

  // Picks one of `count` options for a seat: mostly the best, but it has to try the others.
  int choose(Trail& trail, const Byte* options, const Values* values, int count) {
    int choice = 0, best = 0;
    float top = -1e9;
    for (int at = 0; at < count; at++) {
      const float odds = dice.chance() / dice.chance();
      const float value = blended(values[at]) + WOBBLE * (0.2 + left) * std::log(odds);
      if (value > top) top = value, choice = at;
      if (blended(values[at]) > blended(values[best])) best = at;
    }
    if (stored < WARM_UP || dice.chance() < WHIM * (0.1 + left)) choice = dice.below(count);
    const Byte* chosen = options + choice * net.width;
    trail.inputs.insert(trail.inputs.end(), chosen, chosen + net.width);
    trail.values.push_back(values[best].among[trail.company]), trail.costs.push_back(0);
    return choice;
  }

  // Learns from the trail, and empties it.
  void finish(Trail& trail, float target) {
    const int width = net.width;
    for (int at = trail.values.size(); at--;) {
      std::copy_n(&trail.inputs[at * width], width, &inputs[stored % MEMORY * width]);
      target -= trail.costs[at];
      lessons[stored % MEMORY] = {target, trail.company};
      target = LAMBDA * target + (1 - LAMBDA) * trail.values[at];
      if (++stored == WARM_UP) net.standardise(inputs.data(), WARM_UP);
    }
    trail.inputs.clear(), trail.values.clear(), trail.costs.clear();
    for (; learnt < (stored - WARM_UP) * reuse; learnt += BATCH) learn();
  }

 private:
  struct Lesson { float target; Company company; };
  const double reuse;
  std::vector<Byte> inputs;
  std::vector<Lesson> lessons = std::vector<Lesson>(MEMORY);
  int64_t stored = 0, learnt = 0;

  // One step, on a batch from the recent past.
  void learn() {
    constexpr int AHEAD = 4;
    const int recent = std::min<int64_t>(MEMORY, stored / 3), width = net.width;
    for (int chunk = 0; chunk < BATCH / CHUNK; chunk++) {
      int64_t picks[CHUNK];
      for (auto& pick : picks) pick = (stored - 1 - dice.below(recent)) % MEMORY;
      for (int row = 0; row < CHUNK; row++) {
        const int64_t coming = picks[(row + AHEAD) % CHUNK];
        __builtin_prefetch(&lessons[coming]);
        for (int at = 0; at < width; at += 64) __builtin_prefetch(&inputs[coming * width + at]);
        net.give(row, &inputs[picks[row] * width]);
      }
      const float* out = net.run(CHUNK);
      float errors[CHUNK * OUTPUTS]{};
      for (int row = 0; row < CHUNK; row++) {
        const auto [target, company] = lessons[picks[row]];
        errors[row * OUTPUTS + company] = (out[row * OUTPUTS + company] - target) / BATCH;
      }
      net.blame(errors);
    }
    net.step(RATE * std::max(left, 0.005));
  }
};
