// A network of rectified units that can be trained, by AdamW. engine/ai/network.py runs the result.
#pragma once
#include <algorithm>
#include <cmath>
#include <random>

#include "tune_matrix.h"

using Byte = uint8_t;

struct Dice {
  std::mt19937_64 bits{1};
  double chance() { return ((bits() >> 11) + 0.5) / 0x1p53; }
  int below(int count) { return (bits() >> 32) * count >> 32; }
  template <class T> void shuffle(std::vector<T>& all) {
    for (int at = 1; at < int(all.size()); at++) std::swap(all[at], all[below(at + 1)]);
  }
};

constexpr int CHUNK = 256;  // the most rows that go through at once
constexpr int OUTPUTS = 32;
constexpr float DECAY = 0.03;
inline int padded(int count) { return (count + 31) / 32 * 32; }

struct Layer {
  int inputs, units;
  Array<float> weights, slope, pace, size;  // a row for each unit, and then the biases
  Array<Half> rounded, given, blame;
  Array<Pair> forward, backward;
  Array<float> sums;

  Layer(int inputs, int units, double spread, Dice& dice)
      : inputs(inputs), units(units), weights((inputs + 1) * units), slope(weights), pace(weights),
        size(weights), rounded(inputs * units), given(CHUNK * inputs), blame(CHUNK * units),
        forward(inputs * units / 2), backward(forward), sums(CHUNK * units) {
    for (int at = 0; at < inputs * units; at++)
      weights[at] = spread * (2 * dice.chance() - 1) * std::sqrt(3.0 / inputs);
    repack(true);
  }

  const float* biases() const { return &weights[inputs * units]; }

  void repack(bool both_ways) {
    std::transform(weights.data(), weights.data() + inputs * units, rounded.data(), halve);
    pack_transposed(forward.data(), rounded.data(), units, inputs);
    if (both_ways) pack(backward.data(), rounded.data(), units, inputs);
  }
};

class Network {
 public:
  const int width;

  Network(int width, std::vector<int> hidden, Dice& dice)
      : width(width), mean(width), scale(width) {
    int inputs = padded(width), widest = inputs;
    for (int units : hidden)
      layers.emplace_back(inputs, units, 1, dice), widest = std::max(widest, inputs = units);
    layers.emplace_back(inputs, OUTPUTS, 0.1, dice);
    packed.resize(CHUNK * widest / 2), turned.resize(CHUNK * widest);
  }

  // Centres and scales each input, going by these examples.
  void standardise(const Byte* examples, int count) {
    for (int input = 0; input < width; input++) {
      double sum = 0, squares = 0;
      for (int at = 0; at < count; at++) {
        const int value = examples[at * width + input];
        sum += value, squares += value * value;
      }
      mean[input] = sum / count;
      scale[input] = 1 / std::sqrt(std::max(squares / count - mean[input] * mean[input], 0.25));
    }
  }

  void give(int row, const Byte* __restrict option) {
    Half* __restrict to = &layers[0].given[row * layers[0].inputs];
    const float *less = mean.data(), *times = scale.data();
    for (int at = 0, end = width; at < end; at++) to[at] = halve((option[at] - less[at]) * times[at]);
  }

  // OUTPUTS numbers for each row that was given.
  const float* run(int rows) {
    rows = padded(rows);
    for (Layer* layer = layers.data();; layer++) {
      float* sums = layer->sums.data();
      for (int row = 0; row < rows; row++)
        std::copy_n(layer->biases(), layer->units, sums + row * layer->units);
      add_product(sums, layer->given.data(), layer->forward.data(), rows, layer->inputs, layer->units);
      if (layer == &layers.back()) return sums;
      std::transform(sums, sums + rows * layer->units, layer[1].given.data(),
                     [](float sum) { return halve(std::max(sum, 0.f)); });
    }
  }

  // After a run of a whole chunk, adds to the slopes. `errors` has one for each output.
  void blame(const float* errors) {
    for (int at = layers.size(); at--;) {
      Layer& layer = layers[at];
      const int inputs = layer.inputs, units = layer.units;
      const bool last = &layer == &layers.back();
      float* __restrict bias_slope = &layer.slope[inputs * units];
      for (int row = 0; row < CHUNK; row++) {
        const Half* active = last ? nullptr : &layers[at + 1].given[row * units];
        Half* __restrict blame = &layer.blame[row * units];
        for (int unit = 0; unit < units; unit++) {
          const float error = errors[row * units + unit] * (last || active[unit] & 0x7FFF);
          bias_slope[unit] += error, blame[unit] = halve(error);
        }
      }
      pack(packed.data(), layer.blame.data(), CHUNK, units);
      unpack_transposed(turned.data(), packed.data(), units, CHUNK);
      pack(packed.data(), layer.given.data(), CHUNK, inputs);
      add_product(layer.slope.data(), turned.data(), packed.data(), units, CHUNK, inputs);
      if (!at) break;
      float* below = layers[at - 1].sums.data();
      std::fill_n(below, CHUNK * inputs, 0.f);
      add_product(below, layer.blame.data(), layer.backward.data(), CHUNK, units, inputs);
      errors = below;
    }
  }

  void step(float rate) {
    rate *= std::sqrt(1 - std::pow(0.999, ++steps));
    for (Layer& layer : layers) {
      float *__restrict w = layer.weights.data(), *__restrict g = layer.slope.data();
      float *__restrict m = layer.pace.data(), *__restrict v = layer.size.data();
      for (size_t at = 0, end = layer.weights.size(); at < end; at++) {
        const float slope = g[at] + 1e-12f;  // keeps a dead unit from subnormals, which are slow
        m[at] += 0.1f * (slope - m[at]);
        v[at] += 0.001f * (slope * slope - v[at]);
        w[at] -= rate * (m[at] / std::sqrt(v[at] + 1e-16f) + DECAY * w[at]);
        g[at] = 0;
      }
      layer.repack(&layer != layers.data());
    }
  }

  // As engine/ai/network.py reads it: for raw inputs, and with the outputs blended into one.
  std::vector<float> written(const std::vector<float>& blend) const {
    std::vector<float> out{float(layers.size()), float(width)};
    for (const Layer& layer : layers) out.push_back(&layer == &layers.back() ? 1 : layer.units);
    for (const Layer& layer : layers) {
      const bool first = &layer == layers.data();
      auto put = [&](const std::vector<float>& row) {
        if (&layer != &layers.back()) out.insert(out.end(), row.begin(), row.end());
        else out.push_back(std::inner_product(blend.begin(), blend.end(), row.begin(), 0.f));
      };
      std::vector<float> row(layer.units), biases(layer.biases(), layer.biases() + layer.units);
      for (int input = 0; input < (first ? width : layer.inputs); input++, put(row))
        for (int unit = 0; unit < layer.units; unit++) {
          row[unit] = layer.weights[unit * layer.inputs + input] * (first ? scale[input] : 1);
          if (first) biases[unit] -= row[unit] * mean[input];
        }
      put(biases);
    }
    return out;
  }

 private:
  std::vector<Layer> layers;
  Array<float> mean, scale;
  Array<Pair> packed;
  Array<Half> turned;
  int64_t steps = 0;
};
