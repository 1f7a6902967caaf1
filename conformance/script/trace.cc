#include "conformance/script/trace.h"

#include <cstdio>
#include <string>

#include "absl/strings/str_cat.h"
#include "conformance/script/mermaid.h"
#include "conformance/script/printer.h"
#include "conformance/script/script.h"

namespace weft::conformance {

Trace::Trace(const Script& script, std::FILE* out, TraceStyle style)
    : script_(script), out_(out), style_(style) {
  if (out != nullptr && style == TraceStyle::kMermaid) {
    Write(MermaidHeader(script));
  }
}

bool Trace::Add(const Outcome& actual) {
  const Step& step = script_.steps[matched_steps_];
  const bool matches = Matches(step.expected, actual);
  if (out_ != nullptr) {
    Write(style_ == TraceStyle::kMermaid
              ? MermaidStep(script_, step, actual)
              : PrintStep(script_, step, actual) + "\n");
  }
  if (matches) {
    ++matched_steps_;
  } else {
    mismatch_ = absl::StrCat(step.line, ": ", script_.actors[step.caller].name,
                             ": ", PrintCall(script_, step), ": expected ",
                             PrintOutcome(script_, step.expected), ", actual ",
                             PrintOutcome(script_, actual));
  }
  return matches;
}

int Trace::Conclude(const std::string& file) const {
  if (passed()) return 0;
  // Not fprintf, which takes 8 KiB of a fiber's context for stderr.
  std::fputs(absl::StrCat(file, ":", mismatch_, "\n").c_str(), stderr);
  std::fflush(stderr);
  return 1;
}

void Trace::Write(const std::string& text) const {
  std::fputs(text.c_str(), out_);
  std::fflush(out_);
}

}  // namespace weft::conformance
