// The list that --expected-failures names.

#ifndef WEFT_CONFORMANCE_RUNNER_EXPECTED_FAILURES_H_
#define WEFT_CONFORMANCE_RUNNER_EXPECTED_FAILURES_H_

#include <string>
#include <vector>

namespace weft::conformance {

// An entry stands for each script whose path ends in it.
class ExpectedFailures {
 public:
  // Returns why `file` is refused, or "". Each entry must stand for one of the
  // `known` scripts at least, so that a misspelt one is noticed.
  std::string Load(const std::string& file,
                   const std::vector<std::string>& known);

  bool Has(const std::string& script) const;

 private:
  std::vector<std::string> endings_;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_RUNNER_EXPECTED_FAILURES_H_
