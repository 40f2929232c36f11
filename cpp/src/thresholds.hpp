#pragma once

// The numbers that steer what a linear fit finds, or what it warns of, each with its reason. Those
// that only cut work into pieces, or safeguard an inner iteration, stay beside their loops, and
// runtime/budget.hpp divides the memory. `python -m bench.cda.accuracy` measures a change.

#include <array>
#include <cstdint>

namespace centroda::detail::threshold {

// Units and outliers (prepare/)

// The labels show something if chance would show it once in e^this times, which is 20.
constexpr double kSurprise = 3;
// A feature whose unit is this many times too small has a sixteenth of its share of the variance,
// and is silenced. That spares a 0/1 flag, of unit 0.4, among features of unit 1.
constexpr double kUnitRatio = 4;
// If fewer features hold the variance, X is taken for a table, whose units were chosen by people.
constexpr double kFewFeatures = 30;
// Noise with this share of the variance shortens the margins by 5%, which is not worth avoiding.
constexpr double kMaterialShare = 0.1;
// Kernels and LFDA hear features that tell only through their products or their spreads, which no
// evidence here can show. So they even the units from this many rows of a class for each feature.
constexpr double kRowsToEvenADistance = 4;
// Values that are this many times as far out as any other are no part of a tail. The largest of
// 1,000 log-normal values, whose logarithms deviate by 1.5, is so far out once in 200 times.
constexpr double kGap = 8;
// Far values may deviate this many times more than their feature's unit. The mean moves with them,
// so the other values lose 10 of float32's 24 bits.
constexpr double kMostStretch = 1e3;
// A mean this many deviations from 0 costs 5 of float32's 24 bits, so it is subtracted first.
constexpr double kFarMean = 32;
// Far rows that tell something go only if they would silence this many times their own evidence.
// New rows like them are then guessed at, which the evidence does not count.
constexpr double kBenefitOfTheDoubt = 4;
// Outliers are left out if they are at most this share of the rows. New rows like them get extreme
// scores, so where they are commoner it is safer to let them silence their feature.
constexpr double kFewOutliers = 0.05;
// The rows that give the medians. The median of n normal values errs by 1.25 / √n deviations: 0.44
// at the least and 0.16 at the most, both small beside the factors above.
constexpr std::int64_t kLeastForMedian = 8, kMostForMedian = 63;

// Weights (fit/finish.cpp)

// Classes' mean weights are costs if they differ by this ratio, beyond this many deviations of the
// weights within a class.
constexpr double kLeastCostRatio = 1.25, kCostDeviations = 4;
// Weights are too small if they average under this share of a row, and leave a pair of classes a
// stronger penalty than 100 rows have at the default alpha.
constexpr double kSmallWeight = 0.1, kSwampingPenalty = 0.03 / 100;
// The log odds of a label that every row has. 1 - σ(30) is 1e-13, and exported models stay finite.
constexpr double kCertainLogOdds = 30;

// Masks (fit/own_rows.cpp)

// Models share their passes only where each uses this share of the rows. With fewer, a copy of
// each one's rows is small, and spares it every loop over the others.
constexpr double kFewRows = 0.25;

// The compact copy and the spectrum (fit/prepare.cpp, prepare/spectrum.cpp)

// Each costs about three iterations to make, so neither pays on a matrix that stays in the cache,
// and the copy cannot pay in fewer iterations than these.
constexpr int kIterationsWorthPreparing = 5;
constexpr std::int64_t kValuesWorthPreparing = 1 << 20;
// Rounding may add this variance to a projection whose own is up to 1. It moves a cut by 3e-5.
constexpr double kMostRoundingNoise = 1e-9;
// A smaller tol than this asks for digits that 16 bits do not hold.
constexpr double kLeastTolOfACopy = 1e-5;
// From n rows, each of r variances is known to about 2 √(r / n): under a half at this many rows for
// each direction, which is enough for a preconditioner.
constexpr std::int64_t kRowsPerDirection = 20;
// Measuring r directions costs 40 r² M products, so the most cost one pass over 370,000 rows.
constexpr std::int64_t kLeastDirections = 16, kMostDirections = 96;
// If most variances are this far below the largest, so few directions cannot describe them.
constexpr double kMixedVariances = 1e3;
// A pass for fewer outputs than this waits for memory, so it takes no less time.
constexpr double kOutputsThatAreFree = 4;

// The solver (solver/)

// The first steps meet a curvature that soon changes, so L-BFGS starts with few pairs, within the 3
// to 20 that Nocedal and Wright advise. A descent that goes on is a hard one, and gets up to the
// most. A softmax does not, since each pair is two copies of all its coefficients.
constexpr int kFewPairs = 8, kMostPairs = 24;
// A line search may leave this share of its line's gain, which the next iteration mostly takes.
constexpr double kLineLeftOver = 0.01;
// Each trial that overshoots cuts the step to about a quarter, and 4^-40 is 1e-24.
constexpr int kMostTrials = 40;
// A descent ends after more iterations than this in a row have gained only rounding.
constexpr int kMostIdleIterations = 5;
// The lower bound may be this many times tol away. It is usually 5 to 10 times too far, so the
// default tol of logistic regression leaves the objective within about 0.5% of its least.
constexpr double kBoundSlack = 100;
// The true bound is a few times as cautious as the estimate that ends a descent. Past this share of
// the objective, the estimate is not believed.
constexpr double kMostTrueGap = 0.1;
// Most descents end within this many iterations. One that does not is given the exact Hessian, as
// soon as its further iterations have cost as much as that does.
constexpr int kLongDescent = 30;
// The most weights and biases of such a problem. Its Hessian takes 8 MB, and 0.1 s to factor.
constexpr std::int64_t kMostUnknowns = 1024;
// Under a tiny penalty the bound lags far behind, but Newton's step knows what is left to gain. It
// misjudges rows that are about to lose their curvature, so it must promise under this share.
constexpr double kNewtonLeftOver = 1e-7;
// It must also keep this share of its curvature. One that such rows rule keeps 1/e, and others all.
constexpr double kCurvatureKept = 0.6;
// A penalty λ leaves about 1 / λ of the objective to gain. Past these, the types would keep under 5
// and 8 digits of that gain, so the model is shrunk instead, but never so far as to underflow.
constexpr double kLargestPenaltyOfFloats = 1e2, kLargestPenaltyOfDoubles = 1e8,
                 kLeastShrink = 1e-12;
// A start saves at most about two thirds of the iterations, so a span that much cheaper is taken.
constexpr double kWorthOfAStart = 3;

// No penalty is one of this share of the least variance of a feature. It moves a coefficient by
// about as much, and lets the lower bound end the descent before rounding does.
constexpr double kNoPenalty = 1e-10;

// The L1 penalty (proximal/)

// Each pair costs every inner step two more passes over the working set. Twice as many saved few
// steps, and took up to half as long again.
constexpr int kProximalPairs = 10;
// The search for the least value of a rough model ends at this share of its first gradient, or
// after these steps.
constexpr double kStepLeftOver = 0.1;
constexpr int kMostShrinkings = 50;
// A working set takes in the coefficients of this many features, or else doubles.
constexpr std::int64_t kFirstFeatures = 64;
// A group joins from this share of the slope that would move it, since the others' steps change
// that.
constexpr double kNearlyIn = 0.9;
// A round ends once its set has under this share of its first gap, since other groups may then
// matter more. If some had to wait, it ends when a step gains under this share of the round's gain.
constexpr double kRoundLeftOver = 0.1;
constexpr int kMostStepsOfARound = 100;
// A round aims for this share of tol, so that groups which barely break the conditions need no
// other.
constexpr double kAimOfARound = 0.7;
// A path is carried straight on for at most this much in the logarithm of its penalty.
constexpr double kLongestStride = 0.5;
// A descent takes Newton's steps once it has cost as much as this many Hessians. It needs about
// half as many, and they need doubles.
constexpr double kHessiansOfADescent = 20;

// Sweeps and samples (fit/plan.cpp, solver/swept_solver.cpp, solver/swept_descent.cpp)

// Sweeps take about twice the steps of a close line search, so a sample pays only where it is under
// this share of the work. Its size is therefore √(rows · unknowns) / 2: that share where the two
// are equal, and ever less beyond.
constexpr double kMostSampled = 0.5;
// A fit of fewer products than these in a pass is over before a sample has paid for itself.
// Problems of two sides need more, since they take fewer iterations.
constexpr double kWorkWorthSweeping = 1 << 24, kWorkWorthSweepingSides = 1 << 26;
// Each step on a sample costs a problem of two sides some work of its own, which its rows must
// outweigh. So the pairs of many classes are not swept.
constexpr double kValuesOfASweptProblem = 1 << 22;
// Where the loss curves less than this many times as much as the penalty, all rows stay in doubt,
// and a few plain steps end the descent. A sample would leave errors in the biases that the
// objective hardly sees, but the predictions do.
constexpr double kStiffnessWorthSampling = 100;
// From this many classes, the per-row vectors take longer to write than the rows do to read.
constexpr int kManyClasses = 32;
// Below this chance in all of a class's rows, a rival holds too little curvature to be missed.
constexpr double kChanceOfARival = 1e-3;
// The first line is so long that its slope alone would remove the loss this many times. A start
// that is too sure leaves few rows in doubt, and costs more than one that is too unsure.
constexpr double kFirstFall = 2;
// The first sample has this share of the rows at most, and this many times the penalty, since
// nothing corrects it.
constexpr double kFirstSample = 1.0 / 8, kPenaltyOfFirstSample = 4;
// The sweeps of a sample in one iteration, at first. They grow by half while the line gains more
// than the good share of what the sample promised, until they cost as much as this many of all
// rows. Below the poor share they are halved, and the sample grows by half.
constexpr double kSampleSweeps = 6, kGoodShare = 0.65, kPoorShare = 0.4, kMostSampleWork = 3;
// A copied sample serves until the objective has fallen by this share.
constexpr double kStaleSample = 0.05;
// Each trial is a sweep, so a line ends once it keeps under this share of its slope, as Nocedal and
// Wright advise, or after these trials, which can shorten it by 10^12.
constexpr double kSlopeKept = 0.9;
constexpr int kMostSweptTrials = 12;
// Every class is given this share of the mean doubt too, since a step that suits one with none
// would be long enough to bring it much.
constexpr double kLeastDoubt = 0.05;
// Where an output's curvature is under this share of its doubt, too few rows hold it for their
// centre to be trusted, so that is drawn towards the mean.
constexpr double kLeastCurvature = 0.01;
// An output's curvature block takes this many rows for each direction, and this share of the
// spectrum's variances.
constexpr double kRowsOfABlock = 3, kUsualShare = 0.2;

// Distance weighting (cda/distance_rule.cpp)

// The scores whose variation ends the rotations, and the angles that a rotation tries, which grow
// from the fewest by one in each. Ten golden sections narrow 180° to 2.4°.
constexpr int kSettledScores = 10, kFewestAngles = 3, kMostAngles = 10;
// A row this many times the mean distance from the boundary would leave the others' weights within
// 4% of each other, so it counts as the farthest of them.
constexpr double kFarFromBoundary = 25;

// The search for alpha (fit/alpha_search.cpp)

// The default, with one factor of 10 below it and three above. Noisy data wants the larger values.
inline constexpr std::array kAlphas{30.0, 3.0, 0.3, 0.03, 0.003};
// Each factor of 10 changes an L1 model far more, so its list has two values in each.
inline constexpr std::array kSparseAlphas{30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.003};
// A path that the caller leaves open has this many penalties. It ends at this share of the first,
// where a model of wide rows has fitted them all, and one of tall rows is nearly free.
constexpr int kPathLength = 30;
constexpr double kEndOfAWidePath = 0.01, kEndOfATallPath = 0.001;
// CDA's folds, and the rows that are scored in each. They give a Brier score to about 0.005.
constexpr int kSearchFolds = 3;
constexpr std::int64_t kSearchRows = 8192;
// A class-balanced score would trade hundreds of false alarms for one rare row, so a value that
// makes this many times the errors of another, beyond chance, is passed over. This rule was the
// best of four on the benchmarks' suite.
constexpr double kMostErrors = 1.5;
// Sums of scores this close, as a share, differ only by rounding.
constexpr double kTiedScores = 1e-9;

// Calibration (fit/plan.cpp, fit/calibration.cpp)

// Up to 2 rows for each feature, or 1 in each of two classes, a line separates random labels
// (Cover, 1965). So training rows mislead until a class has several times that many. Distance
// weighting stops long before it has fitted all that it could.
constexpr double kRowsPerFeatureOfALoss = 4, kRowsPerFeatureOfDistance = 1;
// Without a fifth of its rows a model is nearly as good as the real one. Folds are held out until
// they have enough rows, which give an error rate to 0.03 at worst.
constexpr int kCalibrationFolds = 5;
constexpr double kEnoughHeldOutRows = 250;
// Those models stop at this many times the progress that tol asks for. At the default tol that
// leaves them about 1% short, far less than the loss of a fifth of the rows does.
constexpr double kLooserToCalibrate = 10;
// The most rows that are scored, for two numbers to fit.
constexpr std::int64_t kCalibrationRows = 2048;
// Where each distinct row occurs this often, a new row is an unseen one with a chance near e^-6.
constexpr double kManyCopies = 6;
// Past 50 MB of lengths and labels each shard deals its own folds, which are then nearly as even.
constexpr std::int64_t kMostRowsRankedTogether = 1 << 22;
// Newton's method starts from a mean excess loss that makes a class e^7, or 1,000, times less
// likely.
constexpr double kUsualBeta = 7;
// The tail starts at 1/9 and grows by this factor while it gains more cross-entropy than the least,
// which is far below a sample's noise. At the last, near 2,000, it is a plain logarithm.
constexpr double kBendFactor = 3, kLeastBendGain = 1e-4;
constexpr int kMostBends = 10;

}  // namespace centroda::detail::threshold
