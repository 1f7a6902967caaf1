#include "runtime/stack/backtrace.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "runtime/base/call_line.h"
#include "runtime/base/message.h"
#include "runtime/base/unwinder.h"

namespace weft::internal {
namespace {

// Prints frames as they are found, so that a fault in the unwinder loses
// little.
class Printer {
 public:
  // Gives whether to go on.
  bool Add(std::uintptr_t pc) {
    if (pc == last_pc_) {
      ++repeats_;
    } else {
      PrintRepeats();
      if (lines_++ == kMostLines) {
        Message().Text("  ...").Print();
        return false;
      }
      PrintFrame(pc);
    }
    last_pc_ = pc;
    return ++frames_ < kMostFrames;
  }

  void PrintRepeats() {
    if (repeats_ == 0) return;
    Message().Text("     the same, ").Number(repeats_).Text(" more").Print();
    repeats_ = 0;
  }

  bool has_started() const { return frames_ > 0; }

 private:
  static constexpr std::size_t kMostLines = 48;
  static constexpr std::size_t kMostFrames = 1 << 20;

  void PrintFrame(std::uintptr_t pc) const {
    const auto* address = reinterpret_cast<const char*>(pc);
    // A return address may lie just past its function.
    CallLine(frames_, address, address - has_started()).Print();
  }

  std::uintptr_t last_pc_ = 0;
  std::size_t frames_ = 0;
  std::size_t lines_ = 0;
  std::size_t repeats_ = 0;
};

}  // namespace

void PrepareBacktrace() noexcept {
  WalkStack([](const CallFrame&) { return false; });
}

void PrintBacktrace() noexcept {
  // Not every unwinder marks the interrupted frame.
  for (const bool skips_handler : {true, false}) {
    Printer printer;
    WalkStack([&](const CallFrame& frame) {
      if (skips_handler && !frame.is_exact() && !printer.has_started()) {
        return true;
      }
      return frame.pc() != 0 && printer.Add(frame.pc());
    });
    printer.PrintRepeats();
    if (printer.has_started()) return;
  }
}

}  // namespace weft::internal
