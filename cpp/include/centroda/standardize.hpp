#pragma once

namespace centroda {

/// Whether to divide each feature by its standard deviation. `automatic` does so when a few
/// features hold the variance, (Σ var)² / Σ var² < 30, as in a table of mixed units.
enum class Standardize { automatic, always, never };

}  // namespace centroda
