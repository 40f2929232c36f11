// A program that counts its allocations. A Predictor of any kind makes none, even in a first call.

#include <centroda/model_file.hpp>
#include <cstdio>
#include <cstdlib>
#include <new>

namespace {

int n_allocations = 0;

// Keeps malloc's pointer just before the block, since not every system has aligned_alloc.
void* allocate(std::size_t size, std::size_t alignment) {
  ++n_allocations;
  std::size_t space = size + alignment;
  void** start = static_cast<void**>(std::malloc(space + sizeof(void*)));
  if (start == nullptr) throw std::bad_alloc();
  void* block = start + 1;
  static_cast<void**>(std::align(alignment, size, block, space))[-1] = start;
  return block;
}

[[gnu::noinline]] void release(void* block) {
  if (block != nullptr) std::free(static_cast<void**>(block)[-1]);
}

int allocations_in_calls(const centroda::Predictor& predictor) {
  const centroda::Index width = predictor.n_features();
  const std::vector<double> wide(2 * width, 0.5);
  const std::vector<float> narrow(2 * width, 0.5);
  const std::int32_t indices[] = {0, 0}, offsets[] = {0, 1, 2};
  std::vector<std::int32_t> labels(2 * predictor.labels_per_row());
  std::vector<double> results(2 * predictor.n_classes());
  const int before = n_allocations;
  for (const centroda::MatrixView& x :
       {centroda::dense_view(wide.data(), 1, width),
        centroda::dense_view(narrow.data(), 2, width, centroda::Layout::column_major),
        centroda::csr_view(narrow.data(), indices, 2, offsets, 2, width)}) {
    predictor.predict(x, labels.data());
    predictor.predict_proba(x, results.data());
    predictor.decision_function(x, results.data());
  }
  return n_allocations - before;
}

}  // namespace

void* operator new(std::size_t size) { return allocate(size, __STDCPP_DEFAULT_NEW_ALIGNMENT__); }
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return operator new(size); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t) noexcept { release(block); }
void operator delete(void* block, std::align_val_t) noexcept { release(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { release(block); }

int main() {
  const centroda::LogisticModel wide{20000, std::vector<float>(80000, 1), {0, 1, 2, 3}};
  std::vector<centroda::Predictor> predictors{centroda::Predictor(wide)};
  for (const char* name :
       {"format-1/cda.cda", "format-1/kernel.cda", "format-1/kernel-sparse.cda",
        "format-1/proto-local.cda", "format-2/proto-normalized.cda", "format-2/incremental.cda",
        "format-2/open-set.cda", "format-8/open-set.cda"}) {
    predictors.push_back(
        centroda::ModelFile(std::filesystem::path(CENTRODA_FIXTURES) / name).predictor());
  }
  const centroda::GroupedPredictor groups =
      centroda::ModelFile(std::filesystem::path(CENTRODA_FIXTURES) / "format-7/grouped.cda")
          .grouped_predictor(1);
  predictors.reserve(predictors.size() + 1);
  int in_calls = -n_allocations;
  predictors.push_back(groups.of({"north", "2"}));
  in_calls += n_allocations;
  for (const centroda::Predictor& predictor : predictors)
    in_calls += allocations_in_calls(predictor);

  // The count is of use only if it sees the library's allocations.
  const std::vector<float> row(20000);
  const int before = n_allocations;
  centroda::predict(wide, centroda::dense_view(row.data(), 1, 20000));
  const int in_plain_call = n_allocations - before;
  std::printf("%d allocations in prepared calls, %d in one plain call\n", in_calls, in_plain_call);
  return in_calls == 0 && in_plain_call > 0 ? 0 : 1;
}
