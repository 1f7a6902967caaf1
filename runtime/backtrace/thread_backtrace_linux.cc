// Unwinds a snapshot of a thread, and names its calls.

#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string_view>
#include <thread>

#include "arch/unwind_registers.h"
#include "runtime/backtrace/memory_reader.h"
#include "runtime/backtrace/snapshot_linux.h"
#include "runtime/backtrace/thread_backtrace.h"
#include "runtime/backtrace/unwind_table_linux.h"
#include "runtime/base/call_line.h"
#include "runtime/base/message.h"

namespace weft::internal {
namespace {

constexpr std::size_t kMostStackBytes = 256 << 10;
constexpr std::size_t kMostCalls = 64;
constexpr std::uintptr_t kWord = sizeof(std::uintptr_t);

struct Frame : arch::UnwindRegisters {
  bool is_innermost = false;

  // A return address may lie just past its function.
  std::uintptr_t inside() const { return is_innermost ? pc : pc - 1; }
};

class Unwinder {
 public:
  enum class Step { kCaller, kEnd, kLost };

  Unwinder(const Snapshot& snapshot, const MemoryReader& reader)
      : snapshot_(snapshot), reader_(reader) {}

  // Moves `frame` to its caller, if the result is kCaller.
  Step Unwind(Frame& frame) const {
    const std::optional<UnwindRule> rule = FindUnwindRule(frame.inside());
    if (rule && rule->base == Base::kFramePointer && frame.fp == 0) {
      frame.fp = FindFramePointer(frame, *rule);
    }
    return Apply(rule, frame);
  }

  // Moves `frame` to the next word on the stack that points into a function.
  // That may be left over from a call that has returned.
  bool Guess(Frame& frame) const {
    for (; Holds(frame.sp); frame.sp += kWord) {
      const std::uintptr_t pc = arch::PlainReturnAddress(WordAt(frame.sp));
      if (!FindUnwindRule(pc - 1)) continue;
      frame = {{.pc = pc, .sp = frame.sp + kWord}};
      return true;
    }
    return false;
  }

 private:
  using Base = UnwindRule::Base;
  using Kind = UnwindRule::Place::Kind;

  bool Holds(std::uintptr_t address) const {
    return address >= snapshot_.lowest &&
           address - snapshot_.lowest < snapshot_.stack.size() &&
           address - snapshot_.lowest + kWord <= snapshot_.stack.size();
  }

  // Zero outside the snapshot.
  std::uintptr_t WordAt(std::uintptr_t address) const {
    std::uintptr_t word = 0;
    if (Holds(address)) {
      std::memcpy(&word, &snapshot_.stack[address - snapshot_.lowest], kWord);
    }
    return word;
  }

  Step Apply(const std::optional<UnwindRule>& rule, Frame& frame) const {
    if (!rule) return Step::kLost;
    if (rule->base == Base::kOther ||
        rule->return_address.kind == Kind::kLost) {
      return Step::kEnd;
    }
    const std::uintptr_t address =
        (rule->base == Base::kStackPointer ? frame.sp : frame.fp) +
        rule->offset;
    const auto value = [&](UnwindRule::Place place, std::uintptr_t unchanged) {
      if (place.kind == Kind::kUnchanged) return unchanged;
      return place.kind == Kind::kInFrame ? WordAt(address + place.offset) : 0;
    };
    const Frame caller = {{.pc = arch::PlainReturnAddress(
                               value(rule->return_address, frame.link)),
                           .sp = value(rule->sp, address),
                           .fp = value(rule->fp, frame.fp)}};
    // Only the innermost function can do without a frame.
    if (caller.pc == 0 || caller.sp < frame.sp + !frame.is_innermost) {
      return Step::kLost;
    }
    frame = caller;
    return Step::kCaller;
  }

  // The system tells only sp and pc of a blocked thread. If no inner call has
  // saved the frame pointer, it is the lowest value with which the rest of the
  // stack unwinds. Returned calls leave frames behind that pass this test too,
  // so one whose caller is seen to call this function is preferred.
  std::uintptr_t FindFramePointer(Frame frame, const UnwindRule& rule) const {
    std::uintptr_t lowest = 0;
    for (frame.fp = frame.sp; Holds(frame.fp); frame.fp += kWord) {
      Frame caller = frame;
      if (Apply(rule, caller) != Step::kCaller || !Unwinds(caller)) continue;
      if (CalledBefore(caller.pc) == rule.function) return frame.fp;
      if (lowest == 0) lowest = frame.fp;
    }
    return lowest;
  }

  bool Unwinds(Frame frame) const {
    for (std::size_t depth = 0; depth < kMostCalls; ++depth) {
      const Step step = Apply(FindUnwindRule(frame.inside()), frame);
      if (step != Step::kCaller) return step == Step::kEnd;
    }
    return true;
  }

  std::uintptr_t CalledBefore(std::uintptr_t pc) const {
    std::byte code[arch::kDirectCallBytes] = {};
    reader_.Copy(reinterpret_cast<const void*>(pc - sizeof code), code);
    return arch::DirectCallTarget(code, pc);
  }

  const Snapshot& snapshot_;
  const MemoryReader& reader_;
};

// Appends the file that holds `pc` and the address within it, as addr2line
// takes them. Not by dladdr, whose lock a task holds while it loads a library.
void AppendModule(Message& line, std::uintptr_t pc) {
  auto visit = [&](const dl_phdr_info& module) {
    const std::uintptr_t offset = pc - module.dlpi_addr;
    for (const auto& part : std::span(module.dlpi_phdr, module.dlpi_phnum)) {
      if (part.p_type != PT_LOAD || offset - part.p_vaddr >= part.p_memsz) {
        continue;
      }
      const std::string_view path = module.dlpi_name ? module.dlpi_name : "";
      line.Text(" (")
          .Text(path.empty() ? "program" : path.substr(path.rfind('/') + 1))
          .Text("+")
          .Address(reinterpret_cast<const void*>(offset))
          .Text(")");
      return 1;
    }
    return 0;
  };
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* call) {
        return (*static_cast<decltype(visit)*>(call))(*module);
      },
      &visit);
}

std::string_view Describe(const Unwinder& unwinder, Frame frame,
                          std::span<char> room) {
  std::size_t size = 0;
  const auto append = [&](std::string_view line) {
    if (line.size() >= room.size() - size) return false;
    size += line.copy(&room[size], line.size());
    room[size++] = '\n';
    return true;
  };
  bool is_guess = false;
  for (std::size_t depth = 0; depth < kMostCalls; ++depth) {
    Message line = CallLine(depth, reinterpret_cast<const void*>(frame.pc),
                            reinterpret_cast<const void*>(frame.inside()));
    AppendModule(line, frame.inside());
    if (!append(line.Text(is_guess ? " ?" : "").view())) break;
    const auto step = is_guess ? Unwinder::Step::kLost : unwinder.Unwind(frame);
    is_guess = step == Unwinder::Step::kLost;
    if (step == Unwinder::Step::kEnd || (is_guess && !unwinder.Guess(frame))) {
      return {room.data(), size};
    }
  }
  append("  ...");
  return {room.data(), size};
}

// Lets one thread of the process in at a time. It holds a process number, where
// a mutex would stay locked in the child of a fork.
class OneAtATime {
 public:
  OneAtATime() {
    for (const pid_t process = getpid(); owner.exchange(process) == process;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  OneAtATime(const OneAtATime&) = delete;
  OneAtATime& operator=(const OneAtATime&) = delete;
  ~OneAtATime() { owner = 0; }

 private:
  static constinit inline std::atomic<pid_t> owner = 0;
};

}  // namespace

int CurrentThreadNumber() noexcept {
  return static_cast<int>(syscall(SYS_gettid));
}

std::string_view DescribeCalls(int thread, const MemoryReader& reader,
                               std::span<char> room) noexcept {
  const std::unique_ptr<std::byte[]> stack(new (std::nothrow)
                                               std::byte[kMostStackBytes]);
  if (!stack) return "  (no backtrace: out of memory)\n";
  const OneAtATime turn;
  const std::optional<Snapshot> snapshot =
      TakeSnapshot(thread, reader, {stack.get(), kMostStackBytes});
  if (!snapshot) {
    return "  (no backtrace: the thread could not be stopped unnoticed)\n";
  }
  return Describe(Unwinder(*snapshot, reader), {snapshot->registers, true},
                  room);
}

}  // namespace weft::internal
