// A parallel job graph. Each job is a task that waits for the jobs it needs, so
// the graph takes no bookkeeping, and waiting holds up no thread.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "weft/scheduler.h"

namespace {

struct Job {
  std::string name;
  std::vector<std::string> needs;  // Earlier jobs.
};

using Digests = std::map<std::string, std::uint64_t>;

// Stands for compiling or linking. The result depends on every input.
std::uint64_t Build(const Job& job, const Digests& digests) {
  std::uint64_t digest = job.name.size();
  for (const std::string& need : job.needs) digest += digests.at(need);
  for (int i = 0; i < 1'000'000; ++i) digest = (digest ^ digest >> 29) * 31 + 1;
  return digest;
}

Digests BuildInParallel(const std::vector<Job>& jobs) {
  // Both maps get all their keys first, since tasks read them.
  Digests digests;
  std::map<std::string, weft::Task<>> tasks;
  for (const Job& job : jobs) {
    digests.try_emplace(job.name);
    tasks.try_emplace(job.name);
  }

  weft::Scheduler pool;
  for (const Job& job : jobs) {
    const auto run = [&] {
      for (const std::string& need : job.needs) tasks.at(need).Wait();
      digests.at(job.name) = Build(job, digests);
      std::printf("worker %zu built %s\n", *weft::this_fiber::WorkerIndex(),
                  job.name.c_str());
    };
    // Migratable, so that any free worker can run it when its inputs are done.
    tasks.at(job.name) =
        pool.Spawn(run, {.name = job.name, .migratable = true});
  }
  // Join empties a handle, so it must not come before any Wait has begun.
  for (auto& [name, task] : tasks) task.Wait();
  for (auto& [name, task] : tasks) task.Join();
  return digests;
}

}  // namespace

int main() {
  const std::vector<Job> jobs = {
      {"config.h", {}},
      {"grammar.cc", {}},
      {"lexer.o", {"config.h"}},
      {"parser.o", {"config.h", "grammar.cc"}},
      {"main.o", {"config.h"}},
      {"syntax.a", {"lexer.o", "parser.o"}},
      {"tests", {"syntax.a"}},
      {"compiler", {"main.o", "syntax.a"}},
      {"release", {"compiler", "tests"}},
  };
  Digests serial;
  for (const Job& job : jobs) serial[job.name] = Build(job, serial);
  return BuildInParallel(jobs) == serial ? EXIT_SUCCESS : EXIT_FAILURE;
}
