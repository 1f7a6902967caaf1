// Processes and shared libraries. Each operating system has its own source.

#ifndef WEFT_CONFORMANCE_RUNNER_PROCESS_H_
#define WEFT_CONFORMANCE_RUNNER_PROCESS_H_

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

namespace weft::conformance {

enum class Ending {
  kNotStarted,
  kStopped,  // By exit, abort or a trap.
  kCrashed,  // By a bad access.
  kTimedOut,
};

// Runs `command` with its output in `log`, and kills it after `timeout`.
Ending RunProcess(const std::vector<std::string>& command,
                  const std::filesystem::path& log,
                  std::chrono::milliseconds timeout);

// Returns null, and sets `error`, on failure. The library is never unloaded.
void* OpenSharedLibrary(const std::filesystem::path& file, std::string& error);
void* FindExport(void* library, const std::string& name);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_RUNNER_PROCESS_H_
