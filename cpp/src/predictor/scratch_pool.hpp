#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "predictor/row.hpp"
#include "runtime/buffer.hpp"

namespace centroda::detail {

// Blocks of scratch for calls that run at once. There are more blocks than cores, so a caller
// rarely finds all taken; then it yields until one is free.
class ScratchPool {
  struct alignas(64) Block {
    std::atomic<bool> taken{false};
    Buffer<double> memory;
  };

 public:
  // Each block has `room` doubles.
  explicit ScratchPool(Index room) : blocks_(count_for(room)) {
    for (Block& block : blocks_) block.memory.hold(room);
  }

  class Loan {
   public:
    explicit Loan(ScratchPool& pool) : block_(pool.take()) {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { block_.taken.store(false, std::memory_order_release); }

    Scratch scratch() const { return Scratch(block_.memory.data()); }

   private:
    Block& block_;
  };

 private:
  static Index count_for(Index room) {
    constexpr Index kMostDoubles = Index{1} << 24;
    const Index wanted = 2 * Index{std::thread::hardware_concurrency()} + 8;
    return std::clamp<Index>(kMostDoubles / room, 1, wanted);
  }

  // Each thread starts at a block of its own, which then stays in its core's cache.
  Block& take() {
    const std::size_t start = std::hash<std::thread::id>()(std::this_thread::get_id());
    for (;; std::this_thread::yield()) {
      for (std::size_t step = 0; step < blocks_.size(); ++step) {
        Block& block = blocks_[(start + step) % blocks_.size()];
        if (!block.taken.exchange(true, std::memory_order_acquire)) return block;
      }
    }
  }

  std::vector<Block> blocks_;
};

}  // namespace centroda::detail
