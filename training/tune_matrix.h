// Matrix products in bfloat16, where training spends its time. They use AMX or AVX-512 if the
// processor has it, and plain loops otherwise. Every dimension is a multiple of 32.
#pragma once
#include <cstdint>
#include <cstring>
#include <new>
#include <vector>

#ifdef __AVX512BF16__
#include <immintrin.h>
#endif
#if defined(__AMX_BF16__) && defined(__linux__)
#define AMX
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

template <class T> struct Aligned {
  using value_type = T;
  T* allocate(size_t count) { return (T*)operator new(count * sizeof(T), std::align_val_t(64)); }
  void deallocate(T* all, size_t) { operator delete(all, std::align_val_t(64)); }
  bool operator==(Aligned) const { return true; }
  bool operator!=(Aligned) const { return false; }
};
template <class T> using Array = std::vector<T, Aligned<T>>;

using Half = uint16_t;  // the upper half of a float
using Pair = uint32_t;  // two of them

inline Half halve(float number) {
  uint32_t bits;
  std::memcpy(&bits, &number, 4);
  return (bits + 0x8000) >> 16;
}

inline float whole(uint32_t bits) {
  float number;
  std::memcpy(&number, &bits, 4);
  return number;
}

// Transposes a square of 16 by 16 pairs.
inline void flip(void* to, int to_stride, const void* from, int from_stride) {
  using Row = Pair __attribute__((vector_size(64)));
  Row rows[16], next[16];
  for (int at = 0; at < 16; at++) std::memcpy(rows + at, (const Pair*)from + at * from_stride, 64);
#pragma GCC unroll 4
  for (int round = 0; round < 4; round++) {
    for (int at = 0; at < 8; at++) {
      const Row a = rows[at], b = rows[at + 8];
      next[2 * at] =
          __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
      next[2 * at + 1] = __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29,
                                                 14, 30, 15, 31);
    }
    for (int at = 0; at < 16; at++) rows[at] = next[at];
  }
  for (int at = 0; at < 16; at++) std::memcpy((Pair*)to + at * to_stride, rows + at, 64);
}

// A product's right side is packed: strips of 16 columns, in which each two rows make pairs.
inline void pack(Pair* __restrict packed, const Half* __restrict matrix, int rows, int columns) {
  for (int row = 0; row < rows; row += 2)
    for (int strip = 0; strip < columns; strip += 16) {
      Pair* to = packed + strip * rows / 2 + 8 * row;
      const Half* from = matrix + row * columns + strip;
#pragma omp simd
      for (int at = 0; at < 16; at++) to[at] = from[at] | Pair(from[columns + at]) << 16;
    }
}

inline void pack_transposed(Pair* packed, const Half* matrix, int rows, int columns) {
  for (int row = 0; row < rows; row += 16)
    for (int column = 0; column < columns; column += 32)
      flip(packed + row * columns / 2 + 8 * column, 16, matrix + row * columns + column, columns / 2);
}

inline void unpack_transposed(Half* matrix, const Pair* packed, int rows, int columns) {
  for (int row = 0; row < rows; row += 16)
    for (int column = 0; column < columns; column += 32)
      flip(matrix + row * columns + column, columns / 2, packed + row * columns / 2 + 8 * column, 16);
}

#ifdef AMX
inline bool start_amx() {
  constexpr int ASK_PERMISSION = 0x1023, TILE_DATA = 18;
  if (syscall(SYS_arch_prctl, ASK_PERMISSION, TILE_DATA)) return false;
  static const struct {
    uint8_t palette[16] = {1};
    uint16_t bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
    uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
  } tiles;
  _tile_loadconfig(&tiles);
  return true;
}
#endif

// Adds left (rows by inner) times right (inner by columns) to sums.
inline void add_product(float* __restrict sums, const Half* left, const Pair* right, int rows,
                        int inner, int columns) {
#ifdef AMX
  static const bool amx = start_amx();
  if (amx) {
    asm volatile("" ::: "memory");  // the compiler does not see the tiles read and write memory
    for (int column = 0; column < columns; column += 32)
      for (int row = 0; row < rows; row += 32) {
        float *top = sums + row * columns + column, *low = top + 16 * columns;
        _tile_loadd(0, top, 4 * columns); _tile_loadd(1, top + 16, 4 * columns);
        _tile_loadd(2, low, 4 * columns); _tile_loadd(3, low + 16, 4 * columns);
        for (int at = 0; at < inner; at += 32) {
          const Pair* strip = right + column * inner / 2 + 8 * at;
          _tile_stream_loadd(4, left + row * inner + at, 2 * inner); _tile_loadd(6, strip, 64);
          _tile_dpbf16ps(0, 4, 6);
          _tile_loadd(7, strip + 8 * inner, 64);
          _tile_dpbf16ps(1, 4, 7);
          _tile_stream_loadd(5, left + (row + 16) * inner + at, 2 * inner);
          _tile_dpbf16ps(2, 5, 6); _tile_dpbf16ps(3, 5, 7);
        }
        _tile_stored(0, top, 4 * columns); _tile_stored(1, top + 16, 4 * columns);
        _tile_stored(2, low, 4 * columns); _tile_stored(3, low + 16, 4 * columns);
      }
    asm volatile("" ::: "memory");
    return;
  }
#endif
#ifdef __AVX512BF16__
  constexpr int TALL = 8;  // with two strips, enough sums in registers to keep the processor busy
  for (int column = 0; column < columns; column += 32)
    for (int row = 0; row < rows; row += TALL) {
      float* corner = sums + row * columns + column;
      __m512 block[2 * TALL];
#pragma GCC unroll 16
      for (int n = 0; n < 2 * TALL; n++) block[n] = _mm512_loadu_ps(corner + n / 2 * columns + n % 2 * 16);
      for (int at = 0; at < inner; at += 2) {
        const Pair* strip = right + column * inner / 2 + 8 * at;
        const __m512i strips[2] = {_mm512_loadu_si512(strip), _mm512_loadu_si512(strip + 8 * inner)};
#pragma GCC unroll 16
        for (int n = 0; n < 2 * TALL; n++) {
          Pair pair;
          std::memcpy(&pair, left + (row + n / 2) * inner + at, 4);
          block[n] = _mm512_dpbf16_ps(block[n], __m512bh(_mm512_set1_epi32(pair)), __m512bh(strips[n % 2]));
        }
      }
#pragma GCC unroll 16
      for (int n = 0; n < 2 * TALL; n++) _mm512_storeu_ps(corner + n / 2 * columns + n % 2 * 16, block[n]);
    }
#else
  for (int strip = 0; strip < columns; strip += 16)
    for (int row = 0; row < rows; row++)
      for (int at = 0; at < inner; at += 2) {
        const Pair* pairs = right + strip * inner / 2 + 8 * at;
        const float one = whole(Pair(left[row * inner + at]) << 16);
        const float other = whole(Pair(left[row * inner + at + 1]) << 16);
        float* sum = sums + row * columns + strip;
#pragma omp simd
        for (int n = 0; n < 16; n++)
          sum[n] += one * whole(pairs[n] << 16) + other * whole(pairs[n] & 0xFFFF0000);
      }
#endif
}
