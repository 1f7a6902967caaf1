// Stands in for a game: a job system on fibers with small contexts. It reaches
// libSceFiber and the system only through its imports.

#include "examples/emulator/guest_program.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "weft/sce_fiber.h"

namespace game {
namespace {

decltype(&_sceFiberInitializeImpl) initialize;
decltype(&sceFiberRun) run;
decltype(&sceFiberReturnToThread) return_to_thread;
decltype(&sceFiberFinalize) finalize;
void(WEFT_SCE_ABI* report)(std::uint64_t job, std::uint64_t sum);
void(WEFT_SCE_ABI* yield_thread)();

constexpr Import kImports[] = {
    {"hVYD7Ou2pCQ", &initialize},       {"a0LLrZWac0M", &run},
    {"B0ZX2hx9DMw", &return_to_thread}, {"JeNX5F-NzQU", &finalize},
    {"demo-report", &report},           {"demo-yield", &yield_thread},
};

constexpr std::uint64_t kJobs = 8;
constexpr std::uint64_t kSlices = 1000;
constexpr std::uint64_t kNotDone = 0;

struct Job {
  SceFiber fiber;
  alignas(16) std::byte context[10 << 10];
} jobs[kJobs];

std::atomic<std::uint64_t> next_job, finished, total;

// Adds up its thousand of the numbers from 1, yielding after each. It may be on
// another worker every time.
void WEFT_SCE_ABI JobEntry(std::uint64_t index, std::uint64_t /*arg_on_run*/) {
  std::uint64_t sum = 0;
  for (std::uint64_t slice = 1; slice <= kSlices; ++slice) {
    sum += index * kSlices + slice;
    return_to_thread(kNotDone, nullptr);
  }
  report(index, sum);
  return_to_thread(sum, nullptr);
  for (;;) return_to_thread(kNotDone, nullptr);  // An entry must not return.
}

}  // namespace

std::span<const Import> Imports() { return kImports; }

void WEFT_SCE_ABI Start() {
  for (std::uint64_t index = 0; index < kJobs; ++index) {
    Job& job = jobs[index];
    if (initialize(&job.fiber, "job", JobEntry, index, job.context,
                   sizeof job.context, nullptr, 0x09000000) != SCE_OK) {
      std::abort();
    }
  }
}

void WEFT_SCE_ABI Work() {
  while (finished < kJobs) {
    std::uint64_t result = kNotDone;
    if (run(&jobs[next_job++ % kJobs].fiber, 0, &result) != SCE_OK) {
      yield_thread();  // Another worker has that job.
    } else if (result != kNotDone) {
      total += result;
      ++finished;
    }
  }
}

std::uint64_t WEFT_SCE_ABI Finish() {
  for (Job& job : jobs) finalize(&job.fiber);
  return total;
}

}  // namespace game
