// Times operations on a population of equal parts, such as fibers made from C++
// and from C. Each part has size() members, numbered from zero.

#ifndef WEFT_TOOLS_BENCHMARKS_SWEEP_SWEEP_H_
#define WEFT_TOOLS_BENCHMARKS_SWEEP_SWEEP_H_

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "benchmark/benchmark.h"

namespace weft::benchmarks {

class Sweep {
 public:
  using Step = std::function<void()>;

  Sweep(std::size_t size, double seconds);

  std::size_t size() const { return size_; }
  std::span<const std::uint32_t> shuffled() const {
    return {visits_.data(), size_};
  }
  const std::string& Name(std::size_t member) const {
    return names_[member % kNames];
  }
  static std::size_t StackSize(std::size_t member) {
    constexpr std::size_t kKibibytes[] = {64, 32, 256, 100, 48, 64, 32};
    return kKibibytes[member % std::size(kKibibytes)] << 10;
  }

  // What the following rows are timed through.
  void SetInterface(std::string_view name) { interface_ = name; }

  // Repeats `step`, the less often the larger the population.
  void Repeat(const Step& step);
  // Repeats Create() and Destroy() of each part so, with Use() between them the
  // first time. The parts make up the population together.
  void Live(auto&&... parts) {
    bool used = false;
    Repeat([&] {
      ((SetInterface(parts.interface()), parts.Create()), ...);
      if (!std::exchange(used, true)) {
        ((SetInterface(parts.interface()), parts.Use()), ...);
      }
      ((SetInterface(parts.interface()), parts.Destroy()), ...);
    });
  }

  // One sample of a row: the time of `step`, per item.
  void Time(std::string_view row, std::size_t items, const Step& step);

  // One sample: operation(member) for every member, first to last.
  void InOrder(std::string_view row, auto operation) {
    Time(row, size_, [&] {
      for (std::size_t member = 0; member < size_; ++member) operation(member);
    });
  }

  // The same in shuffled order.
  void All(std::string_view row, auto operation) {
    Time(row, size_, [&] {
      for (const std::size_t member : shuffled()) operation(member);
    });
  }

  // A whole row: operation(member) for as many members as there is time for.
  void Each(std::string_view row, auto operation) {
    InBatches(row, [&](std::span<const std::uint32_t> batch) {
      for (const std::size_t member : batch) operation(member);
    });
  }

  // A line `ROW|INTERFACE NANOSECONDS` for each row.
  void Print();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t kNames = 256;

  void InBatches(
      std::string_view row,
      const std::function<void(std::span<const std::uint32_t>)>& visit);

  std::size_t size_;
  std::chrono::duration<double> row_time_;
  std::vector<std::uint32_t>
      visits_;  // Shuffled, and repeated to fill a batch.
  std::size_t next_visit_ = 0;
  std::vector<std::string> names_;
  std::string_view interface_;
  std::vector<std::pair<std::string, std::vector<double>>> samples_;
  double clock_cost_ = 0;
};

// Makes the compiler compute `value`.
[[gnu::always_inline]] inline void Keep(auto value) {
  benchmark::DoNotOptimize(value);
}

// Stops the program unless an operation did what its row says.
inline void Expect(bool success) {
  if (!success) std::abort();
}

// Times DumpFibers, per fiber.
void TimeDump(Sweep& sweep, std::string_view row, std::size_t fibers);

// For a task of the family "tasks", beside its idle population.
void TimeFilesAndSockets(Sweep& sweep);

// The families. Each builds one population, and times all that applies to it.
void SweepContexts(Sweep& sweep);
void SweepFibers(Sweep& sweep);
void SweepSharedFibers(Sweep& sweep);
void SweepSharedCFibers(Sweep& sweep);
void SweepBoostFibers(Sweep& sweep);
void SweepCoroutines(Sweep& sweep);
void SweepSharedGenerators(Sweep& sweep);
void SweepBoostCoroutines(Sweep& sweep);
void SweepTasks(Sweep& sweep);
void SweepCTasks(Sweep& sweep);
void SweepBoostTasks(Sweep& sweep);
void SweepBridges(Sweep& sweep);
void SweepGuests(Sweep& sweep);

}  // namespace weft::benchmarks

#endif  // WEFT_TOOLS_BENCHMARKS_SWEEP_SWEEP_H_
