// Runs each script in a process of its own, so that a library which stops,
// crashes or hangs costs one script.

#ifndef WEFT_CONFORMANCE_RUNNER_ISOLATION_H_
#define WEFT_CONFORMANCE_RUNNER_ISOLATION_H_

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "conformance/runner/options.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"

namespace weft::conformance {

class Isolation {
 public:
  // `program` is this one.
  Isolation(std::string program, const Options& options);
  Isolation(const Isolation&) = delete;
  Isolation& operator=(const Isolation&) = delete;
  ~Isolation();

  // Returns false, and says why in output(), if the script could not be begun.
  bool Run(const Script& script, Trace& trace);

  // What the latest process printed.
  const std::string& output() const { return output_; }

 private:
  std::vector<std::string> command_;
  std::chrono::milliseconds timeout_;
  std::filesystem::path folder_;  // Shared with each child.
  std::string output_;
};

// The other side: what this program does when given --child=FOLDER.
[[noreturn]] void RunAsChild(const Options& options);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_RUNNER_ISOLATION_H_
