// The calls of a Machine: the System V convention around rules.h, and the
// passing of control as a change of registers.

#include <cstdint>
#include <iterator>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/export_list.h"
#include "runtime/guest/machine.h"
#include "runtime/guest/machine_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/rules.h"
#include "runtime/guest/transfer_rules.h"
#include "weft/arch/attributes.h"
#include "weft/sce_fiber.h"
#include "weft/sce_machine.h"

namespace weft::guest::internal {
namespace {

// Each enumerator has the name of its function.
#define WEFT_ENUMERATOR(nid, function) function,
enum class Export { WEFT_FOR_EACH_SCE_EXPORT(WEFT_ENUMERATOR) };

struct ExportName {
  std::string_view nid;
  std::string_view name;
};
#define WEFT_NAMES(nid, function) {nid, #function},
constexpr ExportName kExports[] = {WEFT_FOR_EACH_SCE_EXPORT(WEFT_NAMES)};

// The other bits of MXCSR are status flags, which stay with the thread.
constexpr std::uint32_t kMxcsrControl = 0xffc0;
constexpr std::uint32_t kStartingMxcsr = 0x9fc0;
constexpr std::uint16_t kStartingX87Control = 0x037f;

// A status for the caller of a rule: the registers are already those to go on
// with.
constexpr std::int32_t kControlPassed = kOverflowed + 1;

// Null unless the thread has a pending Run.
Record* FindThread(const RecordTable& threads, std::uint64_t thread) {
  Record* const record = threads.Find(ThreadKey(thread));
  // A finalized record may be reused at any moment, and is then not running
  // under this key.
  return record && StateOf(*record) == Resume::kRunning &&
                 Holds(*record, ThreadKey(thread))
             ? record
             : nullptr;
}

// One call, from a CPU at an export's first instruction.
class Call {
 public:
  Call(const WeftSceMachine& machine, std::uint64_t thread,
       WeftSceRegisters& registers)
      : host_(machine),
        entry_return_(machine.entry_return),
        thread_id_(thread),
        cpu_(registers),
        thread_(FindThread(host_.threads(), thread)),
        self_(thread_ ? MachineDetailsOf(*thread_).partner : nullptr) {}

  WeftSceResult Make(Export which) {
    return_address_ = host_.Load(cpu_.rsp);
    const std::int32_t status = host_.faulted() ? kFaulted : Dispatch(which);
    if (host_.faulted()) return {WEFT_SCE_BAD_ADDRESS, host_.bad_address()};
    if (status == kOverflowed) return {WEFT_SCE_OVERFLOW, AddressOf(self_)};
    if (status != kControlPassed) {
      cpu_.rip = return_address_;
      cpu_.rsp += kWordBytes;
      cpu_.rax = static_cast<std::uint32_t>(status);
    }
    return {WEFT_SCE_CONTINUE, 0};
  }

  WeftSceResult ExitFiber(std::int32_t status, std::uint64_t value) {
    if (!self_) return {WEFT_SCE_BAD_CALL, 0};
    Deliver(host_, value, thread_->out);
    if (host_.faulted()) return {WEFT_SCE_BAD_ADDRESS, host_.bad_address()};
    Restore(*thread_, status);
    host_.threads().Finalize(*thread_);
    Publish(*self_, Resume::kExited);
    return {WEFT_SCE_CONTINUE, 0};
  }

 private:
  std::int32_t Dispatch(Export which) {
    using enum Transfer;
    const WeftSceRegisters& in = cpu_;
    switch (which) {
      case Export::_sceFiberInitializeImpl:
        return InitializeWith(0, StackArgument(1));
      case Export::_sceFiberInitializeWithInternalOptionImpl:
        return InitializeWith(StackArgument(1), StackArgument(2));
      case Export::sceFiberOptParamInitialize:
        return InitializeOptions(host_, in.rdi);
      case Export::sceFiberFinalize:
        return Finalize(host_, in.rdi);
      case Export::sceFiberRun:
        return PassControl<kRun>({in.rdi, 0, 0}, in.rsi, in.rdx);
      case Export::sceFiberSwitch:
        return PassControl<kSwitch>({in.rdi, 0, 0}, in.rsi, in.rdx);
      case Export::sceFiberReturnToThread:
        return PassControl<kReturnToThread>({}, in.rdi, in.rsi);
      case Export::sceFiberGetSelf:
        return Answer(AddressOf(self_));
      case Export::_sceFiberAttachContextAndRun:
        return PassControl<kRun>({in.rdi, in.rsi, in.rdx}, in.rcx, in.r8);
      case Export::_sceFiberAttachContextAndSwitch:
        return PassControl<kSwitch>({in.rdi, in.rsi, in.rdx}, in.rcx, in.r8);
      case Export::sceFiberGetInfo:
        return GetInfo(host_, in.rdi, in.rsi);
      case Export::sceFiberRename:
        return Rename(host_, in.rdi, in.rsi);
      case Export::sceFiberStartContextSizeCheck:
        return SetSizeCheck(host_.library(), true,
                            static_cast<std::uint32_t>(in.rdi));
      case Export::sceFiberStopContextSizeCheck:
        return SetSizeCheck(host_.library(), false);
      case Export::_sceFiberGetThreadFramePointerAddress:
        break;
    }
    return Answer(thread_ ? MachineDetailsOf(*thread_).registers.rbp : 0);
  }

  // The seventh argument has index 0.
  std::uint64_t StackArgument(std::uint64_t index) {
    return host_.Load(cpu_.rsp + kWordBytes * (1 + index));
  }

  // The upper half of a 32-bit argument is undefined.
  std::int32_t InitializeWith(std::uint64_t flags, std::uint64_t version) {
    return Initialize(host_,
                      {cpu_.rdi, cpu_.rsi, cpu_.rdx, cpu_.rcx, cpu_.r8, cpu_.r9,
                       StackArgument(0), static_cast<std::uint32_t>(flags),
                       static_cast<std::uint32_t>(version)});
  }

  std::int32_t Answer(std::uint64_t answer) {
    const std::int32_t status = CheckQuery(cpu_.rdi, self_);
    if (status == SCE_OK) host_.Store(cpu_.rdi, answer);
    return status;
  }

  template <Transfer kCall>
  std::int32_t PassControl(TransferArguments given, std::uint64_t value,
                           Address out) {
    // First, so that a lack of memory finds nothing attached yet.
    if (kCall == Transfer::kRun && !thread_) {
      if (const auto error = ClaimAfresh(host_, host_.threads(),
                                         ThreadKey(thread_id_), {}, thread_)) {
        return error;
      }
    }
    Target target;
    std::int32_t status =
        BeginTransfer<kCall>(host_, {self_, !self_}, given, target);
    if (status == SCE_OK) status = Enter(target, value, out);
    // The thread's record is needed only while it runs a fiber.
    const bool runs_fiber =
        status == kControlPassed ? target.record != nullptr : self_ != nullptr;
    if (thread_ && !runs_fiber) host_.threads().Finalize(*thread_);
    return status;
  }

  // Guest memory is written first, as only that can still fail.
  std::int32_t Enter(Target target, std::uint64_t value, Address out) {
    Record& next = target.record ? *target.record : *thread_;
    const bool starts = target.resume == Resume::kFresh;
    const Address stack_pointer = starts ? WriteEntryFrame(next) : 0;
    if (!starts) Deliver(host_, value, next.out);
    if (host_.faulted()) {
      ReleaseTarget(target);
      return kFaulted;
    }
    Save(self_ ? *self_ : *thread_, out);
    if (starts) {
      Start(next, stack_pointer, value);
    } else {
      Restore(next, SCE_OK);
    }
    if (target.record) Pair(*thread_, next);
    if (self_) {
      Publish(*self_,
              KeepsFrames(*self_) ? Resume::kSuspended : Resume::kFresh);
    }
    return kControlPassed;
  }

  // From the top: a word for alignment, the stamp, and the return address. The
  // stamp keeps off the top word, which Initialize of another fiber may mark.
  Address WriteEntryFrame(Record& fiber) {
    const Address below_run =
        self_ ? MachineDetailsOf(*thread_).registers.rsp - kWordBytes
              : cpu_.rsp;
    const Address top = KeepsFrames(fiber)
                            ? fiber.context + SlotOf(fiber).context_size()
                            : below_run - below_run % 16;
    const Address frame = top - MachineHost::kEntryFrameWords * kWordBytes;
    fiber.stamp = frame + kWordBytes;
    host_.Store(frame, entry_return_);
    host_.Store(fiber.stamp, StampOf(AddressOf(&fiber)));
    host_.Store(top - kWordBytes, 0);
    return frame;
  }

  void Start(const Record& fiber, Address stack_pointer, std::uint64_t value) {
    const DescriptionSlot& slot = SlotOf(fiber);
    const bool sets_fp_state = slot.flags() & kSetsFpState;
    WeftSceRegisters start = {};
    start.rip = slot.entry();
    start.rsp = stack_pointer;
    start.rdi = slot.argument();
    start.rsi = value;
    start.mxcsr = sets_fp_state ? kStartingMxcsr : cpu_.mxcsr;
    start.x87_control = sets_fp_state ? kStartingX87Control : cpu_.x87_control;
    cpu_ = start;
  }

  void Save(Record& record, Address out) const {
    record.out = out;
    MachineDetailsOf(record).registers = {
        return_address_,
        cpu_.rsp + kWordBytes,
        cpu_.rbx,
        cpu_.rbp,
        cpu_.r12,
        cpu_.r13,
        cpu_.r14,
        cpu_.r15,
        (cpu_.mxcsr & kMxcsrControl) | std::uint64_t{cpu_.x87_control} << 32};
  }

  void Restore(const Record& record, std::int32_t status) {
    const SavedRegisters& saved = MachineDetailsOf(record).registers;
    cpu_.rip = saved.rip;
    cpu_.rsp = saved.rsp;
    cpu_.rbx = saved.rbx;
    cpu_.rbp = saved.rbp;
    cpu_.r12 = saved.r12;
    cpu_.r13 = saved.r13;
    cpu_.r14 = saved.r14;
    cpu_.r15 = saved.r15;
    cpu_.rax = static_cast<std::uint32_t>(status);
    cpu_.mxcsr = (cpu_.mxcsr & ~kMxcsrControl) |
                 (static_cast<std::uint32_t>(saved.fp_control) & kMxcsrControl);
    cpu_.x87_control = static_cast<std::uint16_t>(saved.fp_control >> 32);
  }

  MachineHost host_;
  const Address entry_return_;
  const std::uint64_t thread_id_;
  WeftSceRegisters& cpu_;
  Record* thread_;
  Record* const self_;
  Address return_address_ = 0;
};

}  // namespace

// Inside a namespace, GCC does not take WEFT_API from the declarations.
extern "C" {

WEFT_API int weft_sce_find_export(const char* name_or_nid) {
  std::string_view wanted = name_or_nid ? name_or_nid : "";
  // Emulators use both spellings of this one.
  if (wanted == "sceFiberGetThreadFramePointerAddress") {
    wanted = "_sceFiberGetThreadFramePointerAddress";
  }
  for (const ExportName& row : kExports) {
    if (row.name == wanted || row.nid == wanted) {
      return static_cast<int>(&row - kExports);
    }
  }
  return -1;
}

WEFT_API WeftSceMachine* weft_sce_machine_create(const WeftSceMemory* memory,
                                                 std::uint64_t entry_return) {
  std::unique_ptr<MachineState> state(new (std::nothrow) MachineState);
  if (!state) return nullptr;
  return new (std::nothrow)
      WeftSceMachine{*memory, entry_return, std::move(state)};
}

WEFT_API void weft_sce_machine_destroy(WeftSceMachine* machine) {
  delete machine;
}

WEFT_API WeftSceResult weft_sce_machine_call(WeftSceMachine* machine,
                                             std::uint64_t thread,
                                             int export_index,
                                             WeftSceRegisters* registers) {
  if (export_index < 0 || export_index >= std::ssize(kExports) ||
      !ThreadKey(thread)) {
    return {WEFT_SCE_BAD_CALL, 0};
  }
  return Call(*machine, thread, *registers)
      .Make(static_cast<Export>(export_index));
}

WEFT_API std::uint64_t weft_sce_machine_running_fiber(
    const WeftSceMachine* machine, std::uint64_t thread) {
  const Record* const record =
      ThreadKey(thread) ? FindThread(machine->state->threads, thread) : nullptr;
  return record ? AddressOf(MachineDetailsOf(*record).partner) : 0;
}

WEFT_API WeftSceResult weft_sce_machine_exit_fiber(
    WeftSceMachine* machine, std::uint64_t thread, std::int32_t status,
    std::uint64_t value, WeftSceRegisters* registers) {
  if (!ThreadKey(thread)) return {WEFT_SCE_BAD_CALL, 0};
  return Call(*machine, thread, *registers).ExitFiber(status, value);
}

}  // extern "C"
}  // namespace weft::guest::internal
