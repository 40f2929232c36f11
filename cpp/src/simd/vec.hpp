#pragma once

// The widest vector that this unit's flags allow, and the few operations that need an intrinsic.
// All is in an unnamed namespace and no standard template is used: otherwise the linker could
// keep one unit's wide copy of a function for everyone.

#include "simd/kernels.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define CENTRODA_INLINE inline __attribute__((always_inline))
#define CENTRODA_UNROLL _Pragma("GCC unroll 32")

namespace centroda::simd {
namespace {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif

template <class T>
constexpr int kWidth = kVectorBytes / static_cast<int>(sizeof(T));

template <class T, int N>
struct VecOf {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};
template <class T, int N = kWidth<T>>
using Vec = typename VecOf<T, N>::Type;

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <class T>
constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}
template <class T>
constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class To, class From>
CENTRODA_INLINE To read(const From* from) {
  To value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T, class V>
CENTRODA_INLINE void store(T* to, V value) {
  __builtin_memcpy(to, &value, sizeof value);
}

template <class Real>
CENTRODA_INLINE Vec<Real> broadcast(Real value) {
  return value - Vec<Real>{};
}

// Stops the compiler from loading the value again for each use.
template <class V>
CENTRODA_INLINE V in_register(V value) {
#if defined(__x86_64__)
  __asm__("" : "+v"(value));
#endif
  return value;
}

// One vector of Real from as many values of In.
template <class Real, class In>
CENTRODA_INLINE Vec<Real> load(const In* from) {
#if defined(__AVX512F__)
  // The masked forms spare GCC a false warning about the unmasked forms' undefined source.
  if constexpr (sizeof(In) == 1 && sizeof(Real) == 4) {
    const __m512i whole = _mm512_maskz_cvtepu8_epi32(0xffff, read<__m128i>(from));
    return _mm512_maskz_cvtepi32_ps(0xffff, whole);
  } else if constexpr (sizeof(In) == 1) {
    const __m128i bytes = _mm_cvtsi64_si128(read<long long>(from));
    return _mm512_maskz_cvtepi32_pd(0xff, _mm256_cvtepu8_epi32(bytes));
  } else if constexpr (sizeof(In) < sizeof(Real)) {
    return _mm512_maskz_cvtps_pd(0xff, read<__m256>(from));
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(In) == 1 && sizeof(Real) == 4) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(read<long long>(from))));
  } else if constexpr (sizeof(In) == 1) {
    return _mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(read<int>(from))));
  } else if constexpr (sizeof(In) < sizeof(Real)) {
    return _mm256_cvtps_pd(read<__m128>(from));
  }
#elif defined(__x86_64__)
  if constexpr (sizeof(In) == 1 && sizeof(Real) == 4) {
    const __m128i bytes = _mm_cvtsi32_si128(read<int>(from)), zero = _mm_setzero_si128();
    return _mm_cvtepi32_ps(_mm_unpacklo_epi16(_mm_unpacklo_epi8(bytes, zero), zero));
  }
#endif
  return __builtin_convertvector((read<Vec<In, kWidth<Real>>>(from)), Vec<Real>);
}

// The first n lanes, and zeros after them; nothing past them is read.
template <class Real, class In>
CENTRODA_INLINE Vec<Real> load_first(const In* from, int n) {
#if defined(__AVX512F__)
  const auto mask = static_cast<__mmask16>((1U << n) - 1);
  if constexpr (sizeof(In) == 1) {
    const __m128i part = _mm_maskz_loadu_epi8(mask, from);
    return load<Real>(reinterpret_cast<const In*>(&part));
  } else if constexpr (sizeof(In) < sizeof(Real)) {
    return _mm512_maskz_cvtps_pd(0xff, _mm256_maskz_loadu_ps(static_cast<__mmask8>(mask), from));
  } else if constexpr (sizeof(In) == 4) {
    return _mm512_maskz_loadu_ps(mask, from);
  } else {
    return _mm512_maskz_loadu_pd(static_cast<__mmask8>(mask), from);
  }
#else
#if defined(__AVX2__)
  if constexpr (kSame<In, float> && kSame<Real, float>) {
    return _mm256_maskload_ps(from, (__m256i)(Vec<int>{0, 1, 2, 3, 4, 5, 6, 7} < n));
  } else if constexpr (kSame<In, double>) {
    return _mm256_maskload_pd(from, (__m256i)(Vec<long long>{0, 1, 2, 3} < n));
  }
#endif
  Vec<Real> part = {};
  CENTRODA_UNROLL
  for (int i = 0; i < kWidth<Real>; ++i) part[i] = i < n ? static_cast<Real>(from[i]) : Real{0};
  return part;
#endif
}

// Writes the first n lanes, and nothing past them.
template <class Real>
CENTRODA_INLINE void store_first(Real* to, Vec<Real> value, int n) {
#if defined(__AVX512F__)
  if constexpr (sizeof(Real) == 4) {
    _mm512_mask_storeu_ps(to, static_cast<__mmask16>((1U << n) - 1), value);
  } else {
    _mm512_mask_storeu_pd(to, static_cast<__mmask8>((1U << n) - 1), value);
  }
#else
  __builtin_memcpy(to, &value, n * sizeof(Real));
#endif
}

// a b + c, fused wherever the instruction set can, so that every loop shape rounds alike.
CENTRODA_INLINE Vec<float> multiply_add(Vec<float> a, Vec<float> b, Vec<float> c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

CENTRODA_INLINE Vec<double> multiply_add(Vec<double> a, Vec<double> b, Vec<double> c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

template <int... I>
struct Lanes {};
template <int N, int... I>
struct CountLanes : CountLanes<N - 1, N - 1, I...> {};
template <int... I>
struct CountLanes<0, I...> {
  using Type = Lanes<I...>;
};
template <class T>
using AllLanes = typename CountLanes<kWidth<T>>::Type;

// Lane i of the result is lane I_i of a followed by b.
template <int... I, class V>
CENTRODA_INLINE V shuffle(V a, V b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, I...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){I...});
#endif
}

// a0 b0 a1 b1 ..., from the lower (Half = 0) or upper halves.
template <int Half, class V, int... I>
CENTRODA_INLINE V interleave(V a, V b, Lanes<I...>) {
  constexpr int n = sizeof...(I);
  return shuffle<(Half * n / 2 + I / 2 + I % 2 * n)...>(a, b);
}

// a0 + a1, a2 + a3, ..., b0 + b1, ...
template <class V, int... I>
CENTRODA_INLINE V add_neighbours(V a, V b, Lanes<I...>) {
  return shuffle<(2 * I)...>(a, b) + shuffle<(2 * I + 1)...>(a, b);
}

// Lane i of the result is the sum of the lanes of vectors[i], for N of at most one vector's width.
template <class Real, int N, int Width = kWidth<Real>>
CENTRODA_INLINE Vec<Real> sum_each(const Vec<Real>* vectors) {
  if constexpr (Width == 1) {
    return vectors[0];
  } else {
    Vec<Real> halves[(N + 1) / 2];
    CENTRODA_UNROLL
    for (int i = 0; i < N; i += 2) {
      halves[i / 2] = add_neighbours(vectors[i], vectors[lesser(i + 1, N - 1)], AllLanes<Real>{});
    }
    return sum_each<Real, (N + 1) / 2, Width / 2>(halves);
  }
}

}  // namespace
}  // namespace centroda::simd
