#include "runtime/fiber/debug_layout.h"

#include <cstddef>

#include "runtime/base/debug_layout.h"
#include "weft/internal/fiber_name.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {

struct FiberNameLayout {
  static constexpr std::size_t kSize = offsetof(FiberName::HeapText, size);
  static constexpr std::size_t kInPlace = FiberName::kMostInPlace;
};

extern "C" constinit const DebugEntry weft_debug_fibers[] = {
    {"fiber_client", 0, &kFiberClient},
    {"fiber.frame", offsetof(FiberRecord, frame)},
    {"fiber.resumer", offsetof(FiberRecord, resumer.frame)},
    {"fiber.parent", offsetof(FiberRecord, parent)},
    {"fiber.innermost", offsetof(FiberRecord, innermost)},
    {"fiber.kind", offsetof(FiberRecord, kind)},
    {"fiber.from_c", static_cast<std::size_t>(FiberKind::kC)},
    {"fiber.progress", offsetof(FiberRecord, progress)},
    {"fiber.hibernation", offsetof(FiberRecord, hibernation)},
    {"fiber.waiting_for", offsetof(FiberRecord, waiting_for)},
    {"fiber.name_size", offsetof(FiberRecord, name) + FiberNameLayout::kSize},
    {"fiber.name", offsetof(FiberRecord, name)},
    {"fiber.name_in_place", FiberNameLayout::kInPlace},
    {"fiber.fresh", static_cast<std::size_t>(Progress::kFresh)},
    {"fiber.done", static_cast<std::size_t>(Progress::kDone)},
    {}};

}  // namespace weft::internal
