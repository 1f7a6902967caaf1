// libSceFiber for a host that interprets or translates x86-64 guest code. Guest
// addresses are 64-bit numbers, and the host supplies memory and registers.
//
//   weft::guest::Machine machine(memory, kEntryReturn);
//   ...a virtual CPU has reached an export...
//   weft::guest::Registers registers = cpu.Read();
//   const auto result = machine.Call(cpu.thread_id, export_index, registers);
//   if (result.outcome == WEFT_SCE_CONTINUE) cpu.Write(registers);
//
// weft/sce_machine.h, the C interface, gives the contract of each call.

#ifndef WEFT_GUEST_MACHINE_H_
#define WEFT_GUEST_MACHINE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "weft/guest_state.h"  // IWYU pragma: export
#include "weft/internal/raise.h"
#include "weft/sce_fiber.h"    // IWYU pragma: export
#include "weft/sce_machine.h"  // IWYU pragma: export

namespace weft::guest {

using Registers = WeftSceRegisters;
using CallResult = WeftSceResult;

// Each function returns false if it cannot reach all of the bytes. Neither may
// throw.
template <typename T>
concept GuestMemory =
    requires(T& memory, std::uint64_t address, std::span<std::byte> in,
             std::span<const std::byte> out) {
      { memory.Read(address, in) } -> std::convertible_to<bool>;
      { memory.Write(address, out) } -> std::convertible_to<bool>;
    };

class Machine {
 public:
  // No machine.
  Machine() = default;

  // `memory` must outlive the machine. An entry that returns arrives at
  // `entry_return`. Throws std::system_error if memory is out.
  Machine(GuestMemory auto& memory, std::uint64_t entry_return) {
    std::error_code error;
    *this = TryCreate(memory, entry_return, error);
    if (error) weft::internal::Raise(error, "weft::guest::Machine");
  }

  // The same, but a failure sets `error` and gives no machine.
  template <GuestMemory Memory>
  static Machine TryCreate(Memory& memory, std::uint64_t entry_return,
                           std::error_code& error) noexcept {
    const WeftSceMemory access = {&memory, Read<Memory>, Write<Memory>};
    Machine machine;
    machine.machine_.reset(weft_sce_machine_create(&access, entry_return));
    error = machine ? std::error_code()
                    : std::make_error_code(std::errc::not_enough_memory);
    return machine;
  }

  explicit operator bool() const noexcept { return machine_ != nullptr; }

  // The index of the export with this name or NID, or -1.
  static int FindExport(const char* name_or_nid) noexcept {
    return weft_sce_find_export(name_or_nid);
  }

  // Makes a call for a CPU that is at the export's first instruction.
  [[nodiscard]] CallResult Call(std::uint64_t thread, int export_index,
                                Registers& registers) noexcept {
    return weft_sce_machine_call(get(), thread, export_index, &registers);
  }

  // The address of the SceFiber that `thread` runs, or 0.
  std::uint64_t RunningFiber(std::uint64_t thread) const noexcept {
    return weft_sce_machine_running_fiber(get(), thread);
  }

  // Leaves that fiber for good, and gives the registers of the pending Run.
  [[nodiscard]] CallResult ExitFiber(std::uint64_t thread, Registers& registers,
                                     std::int32_t status = SCE_OK,
                                     std::uint64_t value = 0) noexcept {
    return weft_sce_machine_exit_fiber(get(), thread, status, value,
                                       &registers);
  }

  // While one of the following runs, no other call may be under way.

  std::vector<WeftSceMachineFiber> ListFibers() const {
    std::vector<WeftSceMachineFiber> fibers(
        weft_sce_machine_list(get(), nullptr, 0));
    weft_sce_machine_list(get(), fibers.data(), fibers.size());
    return fibers;
  }

  // The first form of each throws std::system_error with a StateError, and the
  // second sets `error`. A failure changes nothing.
  std::vector<std::byte> SaveState() const {
    std::error_code error;
    std::vector<std::byte> state = SaveState(error);
    if (error) weft::internal::Raise(error, "weft::guest::Machine::SaveState");
    return state;
  }
  WEFT_API std::vector<std::byte> SaveState(
      std::error_code& error) const noexcept;

  void LoadState(std::span<const std::byte> state) {
    std::error_code error;
    LoadState(state, error);
    if (error) weft::internal::Raise(error, "weft::guest::Machine::LoadState");
  }
  WEFT_API void LoadState(std::span<const std::byte> state,
                          std::error_code& error) noexcept;

  // For the C interface.
  WeftSceMachine* get() const noexcept { return machine_.get(); }

 private:
  struct Destroy {
    void operator()(WeftSceMachine* machine) const noexcept {
      weft_sce_machine_destroy(machine);
    }
  };

  template <typename Memory>
  static bool Read(void* memory, std::uint64_t address, void* bytes,
                   std::size_t size) noexcept {
    return static_cast<Memory*>(memory)->Read(
        address, std::span(static_cast<std::byte*>(bytes), size));
  }
  template <typename Memory>
  static bool Write(void* memory, std::uint64_t address, const void* bytes,
                    std::size_t size) noexcept {
    return static_cast<Memory*>(memory)->Write(
        address, std::span(static_cast<const std::byte*>(bytes), size));
  }

  std::unique_ptr<WeftSceMachine, Destroy> machine_;
};

}  // namespace weft::guest

#endif  // WEFT_GUEST_MACHINE_H_
