#include "tools/benchmarks/sweep/sweep.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <functional>
#include <numeric>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weft/inspect.h"

namespace weft::benchmarks {
namespace {

constexpr std::size_t kBatch = 500;

// The mean of the middle half, since a median would show the clock's ticks.
double Typical(std::vector<double>& samples) {
  std::ranges::sort(samples);
  const std::size_t skipped = (samples.size() + 1) / 4;
  return std::reduce(samples.begin() + skipped, samples.end() - skipped) /
         static_cast<double>(samples.size() - 2 * skipped);
}

}  // namespace

Sweep::Sweep(std::size_t size, double seconds)
    : size_(size), row_time_(seconds), visits_(size) {
  std::iota(visits_.begin(), visits_.end(), 0);
  std::ranges::shuffle(visits_, std::minstd_rand(1));
  for (std::size_t i = 0; i < kBatch; ++i) visits_.push_back(visits_[i]);
  for (std::size_t i = 0; i < kNames; ++i) {
    names_.push_back("worker " + std::to_string(i) + std::string(i % 32, '.'));
  }
  for (int i = 0; i < 1000; ++i) Time("nothing", 1, [] {});
  clock_cost_ = Typical(samples_.front().second);
  samples_.clear();
}

void Sweep::Repeat(const Step& step) {
  const std::size_t passes = std::clamp<std::size_t>(7000 / size_, 1, 200);
  for (std::size_t pass = 0; pass < passes; ++pass) step();
}

void Sweep::Time(std::string_view row, std::size_t items, const Step& step) {
  const Clock::time_point start = Clock::now();
  step();
  const std::chrono::duration<double, std::nano> time = Clock::now() - start;
  const std::string key = std::string(row).append("|").append(interface_);
  auto found = std::ranges::find_if(
      samples_, [&](const auto& entry) { return entry.first == key; });
  if (found == samples_.end()) found = samples_.insert(found, {key, {}});
  found->second.push_back((time.count() - clock_cost_) /
                          static_cast<double>(items));
}

void Sweep::InBatches(
    std::string_view row,
    const std::function<void(std::span<const std::uint32_t>)>& visit) {
  const auto end = Clock::now() + row_time_;
  for (int batches = 0; batches < 3 || Clock::now() < end; ++batches) {
    Time(row, kBatch, [&] { visit({&visits_[next_visit_], kBatch}); });
    // The next row goes on from here, so it finds no member in the cache.
    next_visit_ = (next_visit_ + kBatch) % size_;
  }
}

void Sweep::Print() {
  for (auto& [key, samples] : samples_) {
    std::printf("%s %.2f\n", key.c_str(), std::max(Typical(samples), 0.0));
  }
}

void TimeDump(Sweep& sweep, std::string_view row, std::size_t fibers) {
  std::ofstream nowhere("/dev/null");
  sweep.Repeat([&] { sweep.Time(row, fibers, [&] { DumpFibers(nowhere); }); });
}

}  // namespace weft::benchmarks
