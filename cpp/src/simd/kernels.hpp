#pragma once

// The inner loops, as tables of function pointers: one table for each instruction set.
// Units with wider flags include this file, so it holds declarations only.

#include <cstdint>

namespace centroda::simd {

using Index = std::int64_t;

// Most rows in one call, and the stride of a tile: tile[problem * kTileRows + row].
constexpr int kTileRows = 240;
// A list of row pointers goes on for this many entries, which are only prefetched.
constexpr int kLookahead = 40;
// Sums are padded to a multiple of this many features.
constexpr int kPadding = 16;
// A sparse pass serves up to this many problems at once.
constexpr int kMostLanes = 16;

// Rows stored as In, with arithmetic in Real.
template <class In, class Real>
struct DenseKernels {
  // tile[k][i] = rows[i] · directions[k]
  void (*project)(const In* const* rows, int n_rows, const Real* const* directions, int n_problems,
                  Index n_features, Real* tile);
  // sums[k][j] += Σ_i tile[k][i] rows[i][j] for j in [begin, end); begin is padded as sums are.
  void (*accumulate)(const In* const* rows, int n_rows, const Real* tile, int n_problems,
                     Index begin, Index end, Real* const* sums);
  // With d = rows[i][j] - shift[j]: first[j] += Σ_i weights[i] d, second[j] += Σ_i weights[i] d².
  void (*moments)(const In* const* rows, int n_rows, const double* weights, const double* shift,
                  Index n_features, double* first, double* second);
  // With the same d: sums[j] += Σ_i weights[i] |d|.
  void (*deviations)(const In* const* rows, int n_rows, const double* weights, const double* shift,
                     Index n_features, double* sums);
  // out[i] = Σ_j (d scale[j])². `shift` and `scale` are padded with zeros.
  void (*lengths)(const In* const* rows, int n_rows, const double* shift, const double* scale,
                  Index n_features, double* out);
  // out[j] = row[j] - shift[j]
  void (*subtract)(const In* row, const Real* shift, Index n_features, Real* out);
  // out[i * out_stride + j] = columns[j * stride + i]
  void (*transpose)(const In* columns, Index stride, Index n_rows, Index n_features, Real* out,
                    Index out_stride);
};

template <class In, class I>
struct CsrArrays {
  const In* values;
  const I* indices;
  const I* offsets;
};

// `lanes` is 1, 4 or kMostLanes. Tables are [feature][lane] and tiles [row][lane].
template <class In, class I, class Real>
struct SparseKernels {
  // tile[i] = Σ_j x[rows[i]][j] table[j]
  void (*project)(CsrArrays<In, I> x, const std::int32_t* rows, int n_rows, int lanes,
                  const Real* table, Real* tile);
  // table[j] += Σ_i x[rows[i]][j] tile[i]
  void (*accumulate)(CsrArrays<In, I> x, const std::int32_t* rows, int n_rows, int lanes,
                     const Real* tile, Real* table);
};

template <class In, class Real>
struct MatrixKernels {
  DenseKernels<In, Real> dense;
  SparseKernels<In, std::int32_t, Real> narrow;
  SparseKernels<In, std::int64_t, Real> wide;
};

// out[i] = values[i]
struct WideningKernels {
  void (*int8)(const void* values, Index n, float* out);
  void (*float16)(const void* values, Index n, float* out);
  void (*bfloat16)(const void* values, Index n, float* out);
};

// A compact vector is 16-bit integers of length 2^15, so that a product of two fits in 32 bits,
// and a float by which to multiply them. It is padded to a multiple of kCompactPadding. A direction
// is padded with zeros, and its float comes after those; a row's float ends its padding.
constexpr int kCompactPadding = 32;
// A list of pointers to compact rows goes on for this many entries.
constexpr int kCompactLookahead = 80;

// As DenseKernels, at twice the products for an instruction. Null where the processor has no such
// instruction.
struct CompactKernels {
  void (*project)(const std::int16_t* const* rows, int n_rows,
                  const std::int16_t* const* directions, int n_problems, Index n_features,
                  float* tile);
  // `begin` and the sums are padded to kCompactPadding.
  void (*accumulate)(const std::int16_t* const* rows, int n_rows, const float* tile, int n_problems,
                     Index n_features, Index begin, Index end, float* const* sums);
};

// Sums over rows of one sign, each term times the row's weight. With the margin
// m = sign (q + step p + shift): r is the loss's slope negated, and h its curvature.
struct MarginSums {
  double loss;
  double correct;  // 1 where m > 0
  double r, rp;
  double h, hp, hpp;
};

// The vectors of a softmax. Output k's are k · stride past the first's, and all are padded with
// zeros to a multiple of kPadding. r may be p.
template <class Real>
struct SoftmaxRows {
  Real* q;
  const Real* p;
  Real* r;
  Index stride;
  const Real *labels, *weights;
  const Real* shares;  // of the weight that the rows' mean was taken with
  int n_classes;
};

// The rows in a block of a softmax's scratch, and its sums that are not by class.
constexpr int kSoftmaxRows = 128, kSoftmaxSums = 4;

// Some rows' scores, with a column of kTileRows numbers for each output. The vectors by row are
// padded with zeros to a multiple of kPadding, and the columns with finite numbers.
template <class Real>
struct ScoreTile {
  Real* scores;      // become the rows' weighted residuals, which are the loss's slopes negated
  Real* curvatures;  // null, or receives its weighted second derivatives
  const Real *labels, *weights;  // a softmax's label is the column of the row's class
  Real* doubts;                  // each residual's size is added, times its column's unit
  // Null, or a softmax leaves a column for every 32 outputs, with a bit for each likely one.
  std::uint32_t* rivals;
  int n_rows, n_columns;
};

template <class Real>
struct Range {
  Real low, high;
};

// Loops over per-row vectors. `weights` may be null, for ones.
template <class Real>
struct VectorKernels {
  // For the loss log(1 + exp(-m)). It also writes each row's weight times r.
  MarginSums (*logistic)(const Real* q, const Real* p, const Real* weights, Index n, Real sign,
                         Real step, Real shift, Real* r);
  // The same but for `loss` and `correct`, from what that wrote, which is now r · factor.
  MarginSums (*logistic_derivatives)(const Real* r, const Real* p, const Real* weights, Index n,
                                     Real factor);
  // out = a q + b p; out may be q.
  Range<Real> (*combine)(const Real* q, const Real* p, Real a, Real b, Index n, Real* out);
  // buckets = floor((values - low) * scale), at most `last`
  void (*bucket)(const Real* values, Index n, Real low, Real scale, int last,
                 std::int32_t* buckets);
  // Writes the positions whose bucket is in [first, last] and returns how many. `positions` has
  // room for n + kPadding.
  Index (*select)(const std::int32_t* buckets, Index n, int first, int last,
                  std::int32_t* positions);
  // The least value above `bound`, or infinity.
  Real (*next_above)(const Real* values, Index n, Real bound);
  // values = exp(values), for values of at most 0
  void (*exp)(Real* values, Index n);
  // values = log(values), for positive normal values
  void (*log)(Real* values, Index n);
  // At the scores q + step (p + shift) of the rows [begin, end), adds to these sums: the loss, its
  // first two derivatives by the step, the weight classed rightly, each class's residual
  // [it is the label] - probability, and each class's variance of that.
  void (*softmax_sums)(const SoftmaxRows<Real>& rows, Index begin, Index end, Real step,
                       const Real* shifts, Real* scratch, double* sums);
  // q += step (p + shift), and r = weight · residual - share · total, so that r sums to 0. With
  // `variances`, the residual's variance takes its place.
  void (*softmax_advance)(const SoftmaxRows<Real>& rows, Index begin, Index end, Real step,
                          const Real* shifts, const Real* totals, bool variances, Real* scratch);
  // Works on a tile whose weights are to be multiplied by `factor`, and where a class is likely
  // above a chance of `least`. `totals` gets the loss and the weight classed rightly, without the
  // factor, and `by_class` each column's sums of residuals, of curvatures and of residuals' sizes.
  void (*softmax_residuals)(const ScoreTile<Real>& tile, const Real* biases,
                            const Real* doubt_units, Real factor, Real least, double* totals,
                            Real* by_class);
  double (*dot)(const Real* a, const Real* b, Index n);
  // out += factor · values
  void (*add)(Real factor, const Real* values, Index n, Real* out);
  // Writes values · scale as the integers of a compact vector, and returns its float: 0 if the
  // squared length is 0 or overflows.
  float (*compact)(const Real* values, const Real* scale, Index n, std::int16_t* out);
  // out = values · scale, or out += that. `scale` may be null, for ones, and out may be `values`.
  void (*widen)(const Real* values, const double* scale, Index n, bool adds, double* out);
  // out = gain · values · scale. Returns ⟨out, centre⟩, with out as it was rounded.
  double (*narrow)(const double* values, double gain, const double* scale, const double* centre,
                   Index n, Real* out);
};

// Of a column's values: those that are close to the one before, those equal to it, and those that
// are 0.
struct GapCounts {
  Index close, equal, zeros;
};

struct Kernels {
  const char* name;
  MatrixKernels<float, float> float32;
  MatrixKernels<double, double> float64;
  MatrixKernels<std::uint8_t, float> uint8;
  WideningKernels widening;
  CompactKernels compact;
  VectorKernels<float> floats;
  VectorKernels<double> doubles;
  // out[i] = the performance score at tp[i] and tn[i]; n is a multiple of 8.
  void (*scores)(const double* tp, const double* tn, int n, double positives, double negatives,
                 double* out);
  // For each column of one or more rows without gaps. Close is under share · units[j] away.
  void (*count_gaps)(const double* values, Index n_rows, Index width, const double* units,
                     double share, GapCounts* counts);
};

const Kernels& baseline_kernels();
const Kernels& avx2_kernels();
const Kernels& avx512_kernels(bool has_vnni);

}  // namespace centroda::simd
