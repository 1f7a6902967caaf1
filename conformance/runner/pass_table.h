// A row for each script, then totals by evidence.

#ifndef WEFT_CONFORMANCE_RUNNER_PASS_TABLE_H_
#define WEFT_CONFORMANCE_RUNNER_PASS_TABLE_H_

#include <array>
#include <string>

#include "conformance/script/script.h"
#include "conformance/script/trace.h"

namespace weft::conformance {

class PassTable {
 public:
  void Add(const std::string& file, const Script& script, const Trace& trace,
           bool expects_failure);
  void Skip(const std::string& file, const Script& script,
            const std::string& why);

  // Prints the totals. Returns the exit status of the run.
  int Conclude() const;

 private:
  struct Count {
    int passed = 0;
    int failed = 0;
    int skipped = 0;
  };

  Count& CountOf(const Script& script) {
    return counts_[static_cast<size_t>(script.evidence)];
  }

  std::array<Count, 3> counts_;  // By evidence.
  int failed_as_expected_ = 0;
  int passed_unexpectedly_ = 0;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_RUNNER_PASS_TABLE_H_
