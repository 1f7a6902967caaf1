#include "weft/internal/fiber_dump.h"

#include <atomic>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/call_line.h"
#include "runtime/context/call_chain.h"
#include "weft/internal/fatal.h"

namespace weft::internal {
namespace {

constexpr std::size_t kMostCalls = 128;

void AppendLine(std::string& out, const Message& line) {
  out.append(line.view()).push_back('\n');
}

}  // namespace

constinit std::atomic<void (*)(std::string&)> append_guest_fibers = nullptr;

void AppendHeading(std::string& out, std::string_view kind,
                   std::string_view name, std::string_view state) {
  // Even with every byte escaped, a name must leave room for the state.
  AppendLine(out, Message()
                      .Text(kind)
                      .Text(" ")
                      .Quoted(name.substr(0, 100))
                      .Text(" ")
                      .Text(state));
}

void AppendBacktrace(std::string& out, const void* frame,
                     std::span<const std::byte> stack) {
  std::vector<Call> room(kMostCalls);
  std::size_t depth = 0;
  for (const Call& call : FindCalls(frame, stack, room)) {
    AppendLine(out, CallLine(depth++, call.pc, call.inside));
  }
  if (depth == 0) out += "  (no backtrace)\n";
  if (depth == kMostCalls) out += "  ...\n";
}

}  // namespace weft::internal
