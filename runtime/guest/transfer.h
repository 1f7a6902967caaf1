// Passing control natively, in every case but the plain switch between two
// suspended sides, which control_calls.cc makes by itself.

#ifndef WEFT_RUNTIME_GUEST_TRANSFER_H_
#define WEFT_RUNTIME_GUEST_TRANSFER_H_

#include <cstdint>

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "runtime/guest/transfer_rules.h"
#include "weft/arch/attributes.h"
#include "weft/sce_fiber.h"

// WEFT_CALLER_FRAME_POINTER only reads the caller's register as the
// running function saved it.
WEFT_IGNORE_WARNING("-Wframe-address")

namespace weft::guest::internal {

// Called before each entry and after one that returns, or null. They are set
// before any guest runs.
WEFT_LOCAL extern constinit WeftSceHook enter_guest_hook;
WEFT_LOCAL extern constinit WeftSceHook enter_host_hook;

// For a job: drops the frames of a fiber that the thread has left, and ends the
// claim on it.
void DropAndPublish(GuestThread& thread, Record& fiber, Resume resume);

// These have the exports' convention, so that calls to them are tail calls.
std::int32_t WEFT_SCE_ABI GeneralRun(SceFiber* fiber, std::uint64_t value,
                                     std::uint64_t* out, void* context,
                                     std::uint64_t context_size,
                                     void* frame_pointer);
std::int32_t WEFT_SCE_ABI GeneralSwitch(SceFiber* fiber, std::uint64_t value,
                                        std::uint64_t* out, void* context,
                                        std::uint64_t context_size);
std::int32_t WEFT_SCE_ABI GeneralReturnToThread(std::uint64_t value,
                                                std::uint64_t* out);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_TRANSFER_H_
