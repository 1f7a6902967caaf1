// The rules of libSceFiber: what each call checks, in which order, and what it
// does to records and to guest memory. Native execution and Machine both use
// them, and differ only in how they reach memory and pass control.
//
// They reach all else through a `Host`, which has these members:
//
//   Library& library()
//   kContextLimits, kInfoBytes            The latter is SceFiberInfo's size.
//   Load(address), Store(address, word)   One 64-bit word of guest memory.
//   Load32(address), Store32(address, word)
//   Fill(address, count, word)
//   CountEqual(address, most, word)       How many in a row equal `word`.
//   LoadName(address)
//   StoreInfo(address, description, margin)
//   Probe(context, size, flags)           Faults unless a fiber with these
//                                         flags can be set up there.
//   AdoptContext(context, size)           It is about to become a stack.
//   DropFrames(record)                    A fiber's frames will never continue.
//   faulted()                             Whether any access has failed.
//
// After a failed access a call returns kFaulted, and leaves records alone.

#ifndef WEFT_RUNTIME_GUEST_RULES_H_
#define WEFT_RUNTIME_GUEST_RULES_H_

#include <atomic>
#include <cstdint>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/record.h"
#include "runtime/guest/record_table.h"
#include "weft/arch/attributes.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

// The state of one libSceFiber, apart from its threads.
struct Library {
  constexpr explicit Library(DetailsType details) : fibers(details) {}

  RecordTable fibers;
  std::atomic<bool> size_check = false;
};

// Results for the host, which no guest sees.
inline constexpr std::int32_t kFaulted = 1;
inline constexpr std::int32_t kOverflowed = 2;

inline constexpr std::uint32_t kOptParamTag = 0xbb40e64d;

// The first checks of every call that names a fiber.
WEFT_ALWAYS_INLINE std::int32_t CheckPointers(Address fiber,
                                              Address context = 0) {
  if (!fiber) return SCE_FIBER_ERROR_NULL;
  return fiber % SCE_FIBER_ALIGNMENT || context % SCE_FIBER_CONTEXT_ALIGNMENT
             ? SCE_FIBER_ERROR_ALIGNMENT
             : SCE_OK;
}

struct InitializeArguments {
  Address fiber;
  Address name;
  Address entry;
  std::uint64_t argument;
  Address context;
  std::uint64_t context_size;
  Address options;
  std::uint32_t flags;
  std::uint32_t build_version;
};

template <typename Host>
WEFT_ALWAYS_INLINE std::int32_t CheckArguments(
    Host& host, const InitializeArguments& given) {
  if (!given.name || !given.entry) return SCE_FIBER_ERROR_NULL;
  if (const auto error = CheckPointers(given.fiber, given.context)) {
    return error;
  }
  if (given.options % SCE_FIBER_ALIGNMENT) return SCE_FIBER_ERROR_ALIGNMENT;
  if (const auto error = CheckContextSize(given.context, given.context_size,
                                          Host::kContextLimits)) {
    return error;
  }
  return given.options && host.Load32(given.options) != kOptParamTag
             ? SCE_FIBER_ERROR_INVALID
             : SCE_OK;
}

WEFT_ALWAYS_INLINE std::uint64_t FlagsFor(const InitializeArguments& given,
                                          const Library& library) {
  const bool watched = (given.flags & SCE_FIBER_FLAG_CONTEXT_SIZE_CHECK) ||
                       library.size_check.load(std::memory_order_relaxed);
  const bool sets_fp_state =
      (given.flags & SCE_FIBER_FLAG_SET_FP_STATE) ||
      given.build_version >= SCE_FIBER_BUILD_VERSION_SET_FP_STATE;
  return (watched ? kWatched : 0) | (sets_fp_state ? kSetsFpState : 0);
}

// A probe may write back what it reads, which would race with a fiber that is
// running on the context. So this must follow the claim, if there is a record.
template <typename Host>
WEFT_ALWAYS_INLINE bool CanPrepare(Host& host, const Description& fiber) {
  if (fiber.context) host.Probe(fiber.context, fiber.context_size, fiber.flags);
  return !host.faulted();
}

// Claims the record of `address` for a new fiber, making one if need be.
template <typename Host>
WEFT_ALWAYS_INLINE std::int32_t ClaimAfresh(Host& host, RecordTable& table,
                                            Address address,
                                            const Description& description,
                                            Record*& record) {
  // This repeats if another thread inserts or forgets the address meanwhile.
  for (;;) {
    record = table.Find(address);
    if (!record) [[unlikely]] {
      if (!CanPrepare(host, description)) return kFaulted;
      // A copy, so that the usual path can keep the description in registers.
      const auto insertion = table.Insert(address, Description(description));
      if (insertion.out_of_memory) return SCE_FIBER_ERROR_AGAIN;
      record = insertion.record;
      if (record) return SCE_OK;
    } else if (const Resume old = Claim<IsNotRunning>(*record, address);
               old != Resume::kRunning) {
      AnnotateClaim(*record);
      if (!CanPrepare(host, description)) {
        Publish(*record, old);
        return kFaulted;
      }
      host.DropFrames(*record);
      Redescribe(*record, description);
      return SCE_OK;
    } else if (Holds(*record, address)) {
      return SCE_FIBER_ERROR_STATE;
    }
  }
}

template <typename Host>
WEFT_ALWAYS_INLINE std::int32_t Initialize(Host& host,
                                           const InitializeArguments& given) {
  if (const auto error = CheckArguments(host, given)) return error;
  const Description description = {given.entry,
                                   given.argument,
                                   given.context,
                                   given.context_size,
                                   FlagsFor(given, host.library()),
                                   host.LoadName(given.name)};
  if (host.faulted()) return kFaulted;
  Record* record = nullptr;
  if (const auto error = ClaimAfresh(host, host.library().fibers, given.fiber,
                                     description, record)) {
    return error;
  }
  if (description.context) {
    PrepareContext(host, description.context, description.context_size,
                   description.flags);
  }
  Publish(*record, Resume::kFresh);
  return SCE_OK;
}

template <typename Host>
WEFT_ALWAYS_INLINE std::int32_t Finalize(Host& host, Address fiber) {
  if (const auto error = CheckPointers(fiber)) return error;
  RecordTable& table = host.library().fibers;
  Record* const record = table.Find(fiber);
  if (!record) return SCE_FIBER_ERROR_INVALID;
  if (Claim<IsIdle>(*record, fiber) == Resume::kRunning) {
    return SCE_FIBER_ERROR_STATE;
  }
  AnnotateClaim(*record);
  host.DropFrames(*record);
  table.Finalize(*record);
  return SCE_OK;
}

template <typename Host>
std::int32_t InitializeOptions(Host& host, Address options) {
  if (const auto error = CheckPointers(options)) return error;
  host.Fill(options, sizeof(SceFiberOptParam) / kWordBytes, 0);
  host.Store32(options, kOptParamTag);
  return SCE_OK;
}

template <typename Host>
std::int32_t GetInfo(Host& host, Address fiber, Address info) {
  if (!info) return SCE_FIBER_ERROR_NULL;
  if (const auto error = CheckPointers(fiber)) return error;
  if (info % SCE_FIBER_ALIGNMENT) return SCE_FIBER_ERROR_ALIGNMENT;
  const Record* const record = host.library().fibers.Find(fiber);
  Description description;
  if (!record || !RecordTable::Describe(*record, fiber, description) ||
      host.Load(info) != Host::kInfoBytes) {
    return SCE_FIBER_ERROR_INVALID;
  }
  // The guest may have freed the context of a finalized fiber.
  const bool has_margin = StateOf(*record) != Resume::kFinalized;
  host.StoreInfo(info, description,
                 has_margin ? Margin(host, description) : UINT64_MAX);
  return SCE_OK;
}

template <typename Host>
std::int32_t Rename(Host& host, Address fiber, Address name) {
  if (!name) return SCE_FIBER_ERROR_NULL;
  if (const auto error = CheckPointers(fiber)) return error;
  RecordTable& table = host.library().fibers;
  Record* const record = table.Find(fiber);
  if (!record) return SCE_FIBER_ERROR_INVALID;
  const Name text = host.LoadName(name);
  if (host.faulted()) return kFaulted;
  return table.Rename(*record, fiber, text) ? SCE_OK : SCE_FIBER_ERROR_AGAIN;
}

inline std::int32_t SetSizeCheck(Library& library, bool on,
                                 std::uint32_t flags = 0) {
  if (flags != 0) return SCE_FIBER_ERROR_INVALID;
  return library.size_check.exchange(on) == on ? SCE_FIBER_ERROR_STATE : SCE_OK;
}

// GetSelf and GetThreadFramePointerAddress.
WEFT_ALWAYS_INLINE std::int32_t CheckQuery(Address out, const Record* running) {
  if (!out) return SCE_FIBER_ERROR_NULL;
  return running ? SCE_OK : SCE_FIBER_ERROR_PERMISSION;
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_RULES_H_
