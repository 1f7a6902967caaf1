// The runner's command line.

#ifndef WEFT_CONFORMANCE_RUNNER_OPTIONS_H_
#define WEFT_CONFORMANCE_RUNNER_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "conformance/script/script.h"

namespace weft::conformance {

// Exit statuses, beside 0 and the 1 of a mismatch.
inline constexpr int kBadInput = 2;

inline constexpr uint64_t kDefaultTimeoutSeconds = 10;

struct Options {
  std::vector<std::string> paths;
  std::string implementation;
  std::string child_folder;
  std::string expected_failures;          // A file.
  Evidence evidence = Evidence::kChoice;  // The weakest that is tested.
  bool mermaid = false;
  bool model = false;
  bool machine = false;
  bool generate = false;
  std::optional<uint64_t> timeout_seconds;
  uint64_t random_scripts = 0;
  uint64_t seed = 1;
  uint64_t steps = 2000;
};

// Exits after --help or a bad option.
Options ParseOptions(int argc, char** argv);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_RUNNER_OPTIONS_H_
