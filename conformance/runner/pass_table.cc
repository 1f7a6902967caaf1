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
                    const Trace& trace) {
  if (trace.passed()) {
    ++CountOf(script).passed;
    PrintRow("pass", script, file);
  } else {
    ++CountOf(script).failed;
    PrintRow("FAIL", script, file + ":" + trace.mismatch());
  }
}

void PassTable::Skip(const std::string& file, const Script& script,
                     const char* why) {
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
  return all.failed == 0 ? 0 : 1;
}

}  // namespace weft::conformance
