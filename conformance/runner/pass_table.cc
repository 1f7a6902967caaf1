#include "conformance/runner/pass_table.h"

#include <cstddef>
#include <cstdio>
#include <string>

#include "conformance/script/script.h"
#include "conformance/script/trace.h"
#include "conformance/script/vocabulary.h"

namespace weft::conformance {
namespace {

void PrintRow(const char* result, const Script& script,
              const std::string& text) {
  std::printf("%s  %-8s  %s\n", result, Spelling(script.evidence).data(),
              text.c_str());
  std::fflush(stdout);
}

}  // namespace

void PassTable::Add(const std::string& file, const Script& script,
                    const Trace& trace, bool expects_failure) {
  if (trace.passed()) {
    ++CountOf(script).passed;
    passed_unexpectedly_ += expects_failure;
    PrintRow(expects_failure ? "PASS" : "pass", script,
             expects_failure ? file + ": listed as an expected failure" : file);
  } else {
    ++CountOf(script).failed;
    failed_as_expected_ += expects_failure;
    PrintRow(expects_failure ? "fail" : "FAIL", script,
             file + ":" + trace.mismatch());
  }
}

void PassTable::Skip(const std::string& file, const Script& script,
                     const std::string& why) {
  ++CountOf(script).skipped;
  PrintRow("skip", script, file + ": " + why);
}

int PassTable::Conclude() const {
  const auto print = [](const char* label, const Count& count) {
    std::printf("%-8s  %6d  %6d  %7d\n", label, count.passed, count.failed,
                count.skipped);
  };
  std::printf("\nevidence  passed  failed  skipped\n");
  Count all;
  for (size_t i = 0; i < counts_.size(); ++i) {
    print(kEvidenceSpellings[i].data(), counts_[i]);
    all.passed += counts_[i].passed;
    all.failed += counts_[i].failed;
    all.skipped += counts_[i].skipped;
  }
  print("all", all);
  const int failed_unexpectedly = all.failed - failed_as_expected_;
  if (failed_as_expected_ + passed_unexpectedly_ != 0) {
    std::printf(
        "\n%d failed as expected; unexpectedly, %d failed and %d passed\n",
        failed_as_expected_, failed_unexpectedly, passed_unexpectedly_);
  }
  return failed_unexpectedly + passed_unexpectedly_ == 0 ? 0 : 1;
}

}  // namespace weft::conformance
