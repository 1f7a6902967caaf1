// Judges the outcomes of a run as they arrive, and prints them.

#ifndef WEFT_CONFORMANCE_SCRIPT_TRACE_H_
#define WEFT_CONFORMANCE_SCRIPT_TRACE_H_

#include <cstddef>
#include <cstdio>
#include <string>

#include "conformance/script/script.h"

namespace weft::conformance {

enum class TraceStyle { kText, kMermaid };

class Trace {
 public:
  // Each line is flushed to `out` at once, so that a crash loses none. With a
  // null `out` the trace only judges.
  explicit Trace(const Script& script, std::FILE* out = nullptr,
                 TraceStyle style = TraceStyle::kText);

  // Takes the outcome of the next step. Returns whether it was as expected.
  bool Add(const Outcome& actual);

  size_t matched_steps() const { return matched_steps_; }
  bool passed() const { return matched_steps_ == script_.steps.size(); }
  // "LINE: CALL: expected X, actual Y". Empty without a mismatch.
  const std::string& mismatch() const { return mismatch_; }

  // Prints any mismatch in `file` on stderr. Returns the exit status of the
  // run.
  int Conclude(const std::string& file) const;

 private:
  void Write(const std::string& text) const;

  const Script& script_;
  std::FILE* out_;
  TraceStyle style_;
  size_t matched_steps_ = 0;
  std::string mismatch_;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_TRACE_H_
