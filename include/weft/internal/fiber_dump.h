// What DumpFibers shares between fibers and guest fibers.

#ifndef WEFT_INTERNAL_FIBER_DUMP_H_
#define WEFT_INTERNAL_FIBER_DUMP_H_

#include <atomic>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "weft/arch/attributes.h"

namespace weft::internal {

// Appends a line such as: fiber "NAME" STATE.
void AppendHeading(std::string& out, std::string_view kind,
                   std::string_view name, std::string_view state);

// Appends the symbolized calls of the context suspended at `frame`, or of the
// caller if that is null. They end where they leave `stack`.
void AppendBacktrace(std::string& out, const void* frame,
                     std::span<const std::byte> stack);

// Set once there is a guest fiber, so that other programs link none of that.
WEFT_LOCAL extern std::atomic<void (*)(std::string& out)> append_guest_fibers;

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FIBER_DUMP_H_
