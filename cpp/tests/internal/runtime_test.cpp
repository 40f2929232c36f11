#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "runtime/cores.hpp"
#include "runtime/team_of_threads.hpp"
#include "runtime/workers.hpp"

namespace {

using namespace centroda;

int cores_with(const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  const fs::path root =
      fs::temp_directory_path() / ("centroda-cgroup-" + std::to_string(std::random_device()()));
  fs::create_directories(root / "cpu");
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name, std::ios::binary) << text;
  }
  const int cores = detail::cgroup_cores(root.string(), (root / "membership").string());
  fs::remove_all(root);
  return cores;
}

Execution on_threads(int n_threads) {
  Execution execution;
  execution.n_threads = n_threads;
  return execution;
}

}  // namespace

TEST_CASE("a cgroup's quota is rounded up to whole cores") {
  CHECK(cores_with({{"cpu.max", "200000 100000\n"}}) == 2);
  CHECK(cores_with({{"cpu.max", "250000 100000\n"}}) == 3);
  CHECK(cores_with({{"cpu.max", "1000 100000\n"}}) == 1);
  CHECK(cores_with({{"cpu/cpu.cfs_quota_us", "150000\n"}, {"cpu/cpu.cfs_period_us", "50000\n"}}) ==
        3);
}

TEST_CASE("the least quota of the process's group and those above it holds") {
  const auto nested = [](const char* own, const char* parent, const char* membership) {
    return cores_with({{"membership", membership},
                       {"jobs/7/cpu.max", own},
                       {"jobs/cpu.max", parent},
                       {"jobs/8/cpu.max", "100 100"}});
  };
  CHECK(nested("300 100", "max 100", "0::/jobs/7\n") == 3);
  CHECK(nested("max 100", "400 100", "0::/jobs/7\n") == 4);
  CHECK(nested("800 100", "200 100", "0::/jobs/7\n") == 2);
  CHECK(nested("300 100", "400 100", "0::/\n") == 0);
  CHECK(nested("300 100", "400 100", "0::/docker/f00d/jobs/7\n") == 3);
  CHECK(cores_with({{"membership", "5:cpuset:/other\n4:cpu,cpuacct:/jobs/7\n0::/\n"},
                    {"cpu/jobs/7/cpu.cfs_quota_us", "-1"},
                    {"cpu/jobs/cpu.cfs_quota_us", "500"},
                    {"cpu/jobs/cpu.cfs_period_us", "100"}}) == 5);
}

TEST_CASE("a missing, unlimited or malformed quota is no limit") {
  CHECK(cores_with({}) == 0);
  for (const char* text : {"max 100000\n", "", "200000", "200000 0", "two cores"}) {
    CHECK(cores_with({{"cpu.max", text}}) == 0);
  }
  CHECK(cores_with({{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}) == 0);
}

TEST_CASE("a parallel loop runs each task once, and no worker twice at a time") {
  for (const int n_threads : {1, 2, 7}) {
    detail::Workers workers(on_threads(n_threads));
    REQUIRE(workers.count() == n_threads);
    for (const Index n_tasks : {0, 1, 3, 1000}) {
      std::vector<std::atomic<int>> runs(n_tasks), busy(n_threads);
      std::atomic<int> clashes{0};
      workers.parallel_for(n_tasks, [&](Index task, int worker) {
        clashes += busy.at(worker)++;
        ++runs.at(task);
        --busy[worker];
      });
      CHECK(std::count(runs.begin(), runs.end(), 1) == n_tasks);
      CHECK(clashes == 0);
    }
  }
}

TEST_CASE("an exception leaves a parallel loop, and the workers go on") {
  for (const int n_threads : {1, 3}) {
    detail::Workers workers(on_threads(n_threads));
    const auto fail = [](Index task, int) {
      if (task >= 5) throw std::bad_alloc();
    };
    CHECK_THROWS_AS(workers.parallel_for(100, fail), std::bad_alloc);
    std::atomic<Index> sum{0};
    workers.parallel_for(100, [&](Index task, int) { sum += task; });
    CHECK(sum == 4950);
  }
}

TEST_CASE("plain threads join a round that waits for them, whether awake or asleep") {
  using std::chrono::milliseconds;
  detail::TeamOfThreads team;
  for (const milliseconds pause : {milliseconds(0), milliseconds(5)}) {
    for (const int size : {2, 5, 3}) {
      std::this_thread::sleep_for(pause);
      std::vector<int> runs(5), expected(5);
      std::atomic<int> n_joined{0};
      const auto give_up = std::chrono::steady_clock::now() + std::chrono::seconds(30);
      team.run(size, [&](int worker) {
        ++n_joined;
        while (n_joined < size && std::chrono::steady_clock::now() < give_up) {
          std::this_thread::yield();
        }
        if (worker > 0) std::this_thread::sleep_for(pause);  // so that the caller sleeps too
        ++runs.at(worker);
      });
      std::fill_n(expected.begin(), size, 1);
      CHECK(runs == expected);
    }
  }
}

TEST_CASE("a plain thread that is late for a round never runs its job") {
  detail::TeamOfThreads team;
  std::atomic<int> n_rounds_ended{0}, n_late{0};
  // On a busy machine, each yield gives away a whole time slice.
  const auto enough = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (int round = 0; round < 20000 && std::chrono::steady_clock::now() < enough; ++round) {
    team.run(4, [&, round](int) {
      if (round % 4 == 0) std::this_thread::yield();
      n_late += n_rounds_ended != round ? 1 : 0;
    });
    ++n_rounds_ended;
  }
  CHECK(n_late == 0);
}

TEST_CASE("the offers of a budget never add up to more than it has") {
  using detail::Use;
  detail::Budget budget(1 << 20);
  {
    std::vector<detail::Budget::Hold> holds;
    Index offered = 0;
    for (const Use use : {Use::columns, Use::targets, Use::copy, Use::spectra, Use::models,
                          Use::batch, Use::scratch}) {
      CHECK(budget.offer(use) > 0);
      CHECK(budget.count(use, 1 << 30) == 1);
      offered += budget.offer(use);
      holds.push_back(budget.hold(use, 1 << 30));
    }
    CHECK(offered <= 1 << 20);
    CHECK(budget.left() == (1 << 20) - offered);
  }
  CHECK(budget.left() == 1 << 20);
}
