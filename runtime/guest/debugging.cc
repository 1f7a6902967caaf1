#include "runtime/guest/debugging.h"

#include <cstddef>

#include "runtime/base/debug_layout.h"
#include "runtime/guest/description.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/record_pool.h"
#include "runtime/guest/versioned_pointer.h"

namespace weft::guest::internal {

// A friend of the classes whose private members a debugger reads.
struct DebugLayout {
  static constexpr const RecordPool& kPool = native_library.fibers.pool_;
  static constexpr const void* kChunks = &kPool.newest_;
  static constexpr const void* kRecordsPerChunk = &kPool.records_per_chunk_;
  static constexpr std::size_t kOlder = offsetof(RecordPool::Chunk, older);
  static constexpr std::size_t kFirstRecord = sizeof(RecordPool::Chunk);
  static constexpr std::size_t kArgument = offsetof(DescriptionSlot, argument_);
  static constexpr std::size_t kSize = offsetof(DescriptionSlot, size_);
  static constexpr std::size_t kName = offsetof(DescriptionSlot, name_);
};

extern "C" constinit const weft::internal::DebugEntry weft_debug_guests[] = {
    {"chunks", 0, DebugLayout::kChunks},
    {"records_per_chunk", 0, DebugLayout::kRecordsPerChunk},
    {"chunk.older", DebugLayout::kOlder},
    {"chunk.records", DebugLayout::kFirstRecord},
    {"pointer_bits", kPointerBits},
    {"guest.size", sizeof(Record)},
    {"guest.address", offsetof(Record, address)},
    {"guest.frame", offsetof(Record, frame)},
    {"guest.context", offsetof(Record, context)},
    {"guest.details", offsetof(Record, details_offset)},
    {"details.generation", offsetof(Details, generation)},
    {"details.new_name", offsetof(Details, new_name)},
    {"details.slots", offsetof(Details, slots)},
    {"slot.size", sizeof(DescriptionSlot)},
    {"slot.argument", DebugLayout::kArgument},
    {"slot.context_size", DebugLayout::kSize},
    {"slot.flags", kAllFlags},
    {"slot.name", DebugLayout::kName},
    {"guest.running", static_cast<std::size_t>(Resume::kRunning)},
    {"guest.finalized", static_cast<std::size_t>(Resume::kFinalized)},
    {"guest.exited", static_cast<std::size_t>(Resume::kExited)},
    {"guest.fresh", static_cast<std::size_t>(Resume::kFresh)},
    {}};

}  // namespace weft::guest::internal
