// Runs each script in a process of its own, so that a library which stops,
// crashes or hangs costs one script.

#ifndef WEFT_CONFORMANCE_RUNNER_ISOLATION_H_
#define WEFT_CONFORMANCE_RUNNER_ISOLATION_H_

#include <chrono>
#include <filesystem>
#include <string>

#include "conformance/script/script.h"
#include "conformance/script/trace.h"

namespace weft::conformance {

class Isolation {
 public:
  // `program` is this one. An empty `implementation` stands for Weft.
  Isolation(std::string program, std::string implementation,
            std::chrono::milliseconds timeout);
  Isolation(const Isolation&) = delete;
  Isolation& operator=(const Isolation&) = delete;
  ~Isolation();

  // Returns false, and says why in output(), if the script could not be begun.
  bool Run(const Script& script, Trace& trace);

  // What the latest process printed.
  const std::string& output() const { return output_; }

 private:
  std::string program_;
  std::string implementation_;
  std::chrono::milliseconds timeout_;
  std::filesystem::path folder_;  // Shared with each child.
  std::string output_;
};

// The other side: what this program does when given --child=FOLDER.
[[noreturn]] void RunAsChild(const std::filesystem::path& folder,
                             const std::string& implementation);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_RUNNER_ISOLATION_H_
