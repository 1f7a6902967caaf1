#include "weft/internal/fiber_life.h"

#include <string>
#include <string_view>
#include <system_error>

#include "runtime/base/message.h"
#include "runtime/base/process.h"
#include "runtime/fiber/other_copies.h"
#include "runtime/stack/pages.h"
#include "weft/arch/arch.h"
#include "weft/internal/context_record.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {
namespace {

// Far more than a finite loop that swallows FiberUnwind needs, yet reached
// within seconds by one that would never end.
constexpr int kMostUnwindRequests = 1'000'000;

bool RefuseDetach(StackRecord& stack) noexcept {
  if (os::IsExiting()) return false;
  DieAbout(FiberOn(stack),
           "still lives on a Stack that is destroyed or reused");
}

std::string_view NameOn(const StackRecord& stack) noexcept {
  return FiberOn(const_cast<StackRecord&>(stack)).name.view();
}

}  // namespace

constinit const StackClient kFiberClient = {RefuseDetach, NameOn,
                                            /*refuses_reuse=*/true};

FiberRecord* NameFiber(FiberRecord& fiber, std::string_view name,
                       std::error_code& error) noexcept {
  if (fiber.name.Set(name)) return &fiber;
  DeleteFiber(&fiber);
  error = std::make_error_code(std::errc::not_enough_memory);
  return nullptr;
}

FiberRecord* NewFiberOn(StackRecord& stack, FiberKind kind,
                        std::string_view name,
                        std::error_code& error) noexcept {
  RequireOwnStack(stack);
  DetachForReuse(stack);
  EndUse(stack);
  return ConstructFiber(stack, kind, false, name, error);
}

bool EndFiber(FiberRecord& fiber) noexcept {
  if (StateOf(fiber) == FiberState::kRunning) {
    if (os::IsExiting()) return false;
    RequireCallerOnRunningFiber();
    DieAbout(fiber, "was destroyed or reset while it is running");
  }
  for (int requests = 0; fiber.progress != Progress::kDone; ++requests) {
    if (requests == kMostUnwindRequests) {
      DieAbout(fiber,
               "is being destroyed, but keeps suspending: it swallows "
               "FiberUnwind, or waits in a destructor");
    }
    auto* const request = reinterpret_cast<void*>(kErrorWord);
    if (fiber.fp == arch::Fp::kShared) {
      SwitchInto<arch::Fp::kShared>(fiber, request);
    } else {
      SwitchInto<arch::Fp::kKept>(fiber, request);
    }
  }
  fiber.exception = nullptr;
  return true;
}

void AbandonFiber(FiberRecord& fiber) noexcept {
  fiber.frame = nullptr;
  // Whatever is nested in it can never be resumed either.
  for (FiberRecord* inner = fiber.innermost;; inner = inner->parent) {
    inner->resumer.frame = nullptr;
    MarkDone(*inner, inner->destroy_body);
    if (inner == &fiber) break;
  }
}

void KeepException(FiberRecord& fiber) noexcept {
  fiber.exception = CaughtException(fiber.name.view());
}

void DieOfMisplacedEnd(const FiberRecord& fiber) noexcept {
  RefuseFiberOfAnotherCopy();
  RequireCallerOnRunningFiber();
  DieAbout(fiber,
           "ended out of turn: a fiber was left by longjmp or by a Context "
           "switch");
}

void RaiseAbout(std::string_view name, std::error_code error) {
  Message what;
  what.Text("weft::Fiber ").Quoted(name);
  if (error == std::errc::argument_list_too_long) {
    what.Text(": the body and its captures do not fit the stack");
  }
  Raise(error, std::string(what.view()).c_str());
}

}  // namespace weft::internal
