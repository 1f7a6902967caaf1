# Generated from the BUILD files by `tools/lint --fix cmake/libraries.cmake`. Do not edit.
# weft_LIBRARY_ATTRIBUTE holds an attribute of one Bazel library.

list(APPEND weft_common_copts
  -D_LIBCPP_ENABLE_EXPERIMENTAL
  -fvisibility=hidden)
list(APPEND weft_shared_local_defines WEFT_BUILDING_SHARED_LIBRARY)
list(APPEND weft_shared_linkopts
  "-Wl,--version-script=${PROJECT_SOURCE_DIR}/tools/package/exports.lds"
  -Wl,-Bsymbolic-functions)

# //:address
list(APPEND weft_address_deps runtime_io)
list(APPEND weft_parts address)
set(weft_address_header include/weft/address.h)

# //:asio
list(APPEND weft_asio_deps runtime_adapters_asio_adapter)
list(APPEND weft_parts asio)
set(weft_asio_header include/weft/asio.h)

# //:await
list(APPEND weft_await_deps runtime_await)
list(APPEND weft_parts await)
set(weft_await_header include/weft/await.h)

# //:blocking
list(APPEND weft_blocking_deps runtime_sched)
list(APPEND weft_parts blocking)
set(weft_blocking_header include/weft/blocking.h)

# //:boost_context
list(APPEND weft_boost_context_deps runtime_adapters_boost_context_adapter)
list(APPEND weft_parts boost_context)
set(weft_boost_context_header include/weft/boost_context.h)

# //:c
list(APPEND weft_c_deps runtime_c)
list(APPEND weft_parts c)
set(weft_c_header include/weft/weft.h)

# //:c_inspect
list(APPEND weft_c_inspect_deps runtime_c_inspect)
list(APPEND weft_parts c_inspect)
set(weft_c_inspect_header include/weft/c_inspect.h)

# //:c_scheduler
list(APPEND weft_c_scheduler_deps runtime_c_scheduler)
list(APPEND weft_parts c_scheduler)
set(weft_c_scheduler_header include/weft/c_scheduler.h)

# //:channel
list(APPEND weft_channel_deps runtime_sync)
list(APPEND weft_parts channel)
set(weft_channel_header include/weft/channel.h)

# //:context
list(APPEND weft_context_deps runtime_context)
list(APPEND weft_parts context)
set(weft_context_header include/weft/context.h)

# //:coroutine
list(APPEND weft_coroutine_deps runtime_fiber)
list(APPEND weft_parts coroutine)
set(weft_coroutine_header include/weft/coroutine.h)

# //:fiber
list(APPEND weft_fiber_deps runtime_fiber)
list(APPEND weft_parts fiber)
set(weft_fiber_header include/weft/fiber.h)

# //:fiber_local
list(APPEND weft_fiber_local_deps runtime_fiber)
list(APPEND weft_parts fiber_local)
set(weft_fiber_local_header include/weft/fiber_local.h)

# //:file
list(APPEND weft_file_deps runtime_io)
list(APPEND weft_parts file)
set(weft_file_header include/weft/file.h)

# //:generator
list(APPEND weft_generator_deps runtime_fiber)
list(APPEND weft_parts generator)
set(weft_generator_header include/weft/generator.h)

# //:guest
list(APPEND weft_guest_deps runtime_guest)
list(APPEND weft_parts guest)
set(weft_guest_header include/weft/guest.h)

# //:guest_machine
list(APPEND weft_guest_machine_deps runtime_guest)
list(APPEND weft_parts guest_machine)
set(weft_guest_machine_header include/weft/guest_machine.h)

# //:guest_state
list(APPEND weft_guest_state_deps runtime_guest)
list(APPEND weft_parts guest_state)
set(weft_guest_state_header include/weft/guest_state.h)

# //:inspect
list(APPEND weft_inspect_deps runtime_inspect)
list(APPEND weft_parts inspect)
set(weft_inspect_header include/weft/inspect.h)

# //:io
list(APPEND weft_io_deps runtime_io)
list(APPEND weft_parts io)
set(weft_io_header include/weft/io.h)

# //:io_handle
list(APPEND weft_io_handle_deps runtime_io)
list(APPEND weft_parts io_handle)
set(weft_io_handle_header include/weft/io_handle.h)

# //:io_result
list(APPEND weft_io_result_deps runtime_io)
list(APPEND weft_parts io_result)
set(weft_io_result_header include/weft/io_result.h)

# //:lock_check
list(APPEND weft_lock_check_deps runtime_lock_check)

# //:net
list(APPEND weft_net_deps runtime_io)
list(APPEND weft_parts net)
set(weft_net_header include/weft/net.h)

# //:parallel
list(APPEND weft_parallel_deps runtime_sched)
list(APPEND weft_parts parallel)
set(weft_parallel_header include/weft/parallel.h)

# //:promise
list(APPEND weft_promise_deps runtime_sync)
list(APPEND weft_parts promise)
set(weft_promise_header include/weft/promise.h)

# //:sce_fiber
list(APPEND weft_sce_fiber_deps runtime_guest)
list(APPEND weft_parts sce_fiber)
set(weft_sce_fiber_header include/weft/sce_fiber.h)

# //:sce_machine
list(APPEND weft_sce_machine_deps runtime_guest)
list(APPEND weft_parts sce_machine)
set(weft_sce_machine_header include/weft/sce_machine.h)

# //:scheduler
list(APPEND weft_scheduler_deps runtime_sched)
list(APPEND weft_parts scheduler)
set(weft_scheduler_header include/weft/scheduler.h)

# //:select
list(APPEND weft_select_deps runtime_await_select)
list(APPEND weft_parts select)
set(weft_select_header include/weft/select.h)

# //:stack
list(APPEND weft_stack_deps runtime_stack)
list(APPEND weft_parts stack)
set(weft_stack_header include/weft/stack.h)

# //:stack_bounds
list(APPEND weft_stack_bounds_deps runtime_fiber)
list(APPEND weft_parts stack_bounds)
set(weft_stack_bounds_header include/weft/stack_bounds.h)

# //:sync
list(APPEND weft_sync_deps runtime_sync)
list(APPEND weft_parts sync)
set(weft_sync_header include/weft/sync.h)

# //:task
list(APPEND weft_task_deps runtime_sched)
list(APPEND weft_parts task)
set(weft_task_header include/weft/task.h)

# //:task_group
list(APPEND weft_task_group_deps runtime_sched)
list(APPEND weft_parts task_group)
set(weft_task_group_header include/weft/task_group.h)

# //:wait_limit
list(APPEND weft_wait_limit_deps runtime_wait)
list(APPEND weft_parts wait_limit)
set(weft_wait_limit_header include/weft/wait_limit.h)

# //:weft
list(APPEND weft_weft_deps
  runtime_adapters_asio_adapter
  runtime_adapters_boost_context_adapter)
if(weft_os STREQUAL "linux")
  list(APPEND weft_weft_deps
    runtime_await
    runtime_await_select
    runtime_c
    runtime_c_inspect
    runtime_c_scheduler
    runtime_context
    runtime_fiber
    runtime_guest
    runtime_inspect
    runtime_io
    runtime_sched
    runtime_stack
    runtime_sync
    runtime_wait)
else()
  list(APPEND weft_weft_deps
    runtime_await
    runtime_await_select
    runtime_c
    runtime_c_inspect
    runtime_c_scheduler
    runtime_context
    runtime_fiber
    runtime_guest
    runtime_inspect
    runtime_sched
    runtime_stack
    runtime_sync
    runtime_wait)
endif()

# //arch/aarch64:aarch64
list(APPEND weft_arch_aarch64_srcs arch/aarch64/switch.S)
list(APPEND weft_arch_aarch64_hdrs
  include/weft/arch/aarch64/backend.h
  include/weft/arch/aarch64/frame.h
  include/weft/arch/aarch64/inline_switch.h)
list(APPEND weft_arch_aarch64_deps
  arch_assembly
  arch_common_backend
  arch_contract)

# //arch/armv7:armv7
list(APPEND weft_arch_armv7_srcs
  arch/armv7/personality.cc
  arch/armv7/switch.S)
list(APPEND weft_arch_armv7_hdrs
  include/weft/arch/armv7/backend.h
  include/weft/arch/armv7/frame.h)
list(APPEND weft_arch_armv7_deps
  arch_assembly
  arch_common_backend
  arch_contract)

# //arch/portable:portable
list(APPEND weft_arch_portable_hdrs include/weft/arch/portable.h)
list(APPEND weft_arch_portable_deps arch_contract)

# //arch/riscv:riscv
list(APPEND weft_arch_riscv_srcs arch/riscv/switch.S)
list(APPEND weft_arch_riscv_hdrs
  include/weft/arch/riscv/backend.h
  include/weft/arch/riscv/frame.h
  include/weft/arch/riscv/inline_switch.h)
list(APPEND weft_arch_riscv_deps
  arch_assembly
  arch_common_backend
  arch_contract)

# //arch/shadow_stack:shadow_stack
if(weft_cpu STREQUAL "aarch64" AND weft_os STREQUAL "linux" AND weft_best_backend)
  list(APPEND weft_arch_shadow_stack_srcs arch/shadow_stack/aarch64_linux.cc)
else()
  list(APPEND weft_arch_shadow_stack_srcs arch/shadow_stack/none.cc)
endif()
list(APPEND weft_arch_shadow_stack_deps arch)

# //arch/ucontext:ucontext
list(APPEND weft_arch_ucontext_srcs
  arch/ucontext/switch.cc
  arch/portable/portable.cc)
list(APPEND weft_arch_ucontext_hdrs include/weft/arch/ucontext/backend.h)
if(weft_forced_ucontext)
  list(APPEND weft_arch_ucontext_defines WEFT_FORCE_UCONTEXT)
endif()
list(APPEND weft_arch_ucontext_local_defines WEFT_FORCE_UCONTEXT)
list(APPEND weft_arch_ucontext_deps
  arch_contract
  arch_portable)

# //arch/wasm:fp_control
list(APPEND weft_arch_wasm_fp_control_hdrs include/weft/arch/wasm/fp_control.h)

# //arch/wasm:wasm
list(APPEND weft_arch_wasm_srcs
  arch/wasm/javascript.cc
  arch/wasm/switch.cc
  arch/portable/portable.cc)
list(APPEND weft_arch_wasm_hdrs include/weft/arch/wasm/backend.h)
list(APPEND weft_arch_wasm_linkopts -sASYNCIFY)
list(APPEND weft_arch_wasm_deps
  arch_contract
  arch_portable
  arch_wasm_fp_control)

# //arch/wasmfx:wasmfx
list(APPEND weft_arch_wasmfx_srcs
  arch/wasmfx/engine.cc
  arch/wasmfx/switch.cc
  arch/portable/portable.cc)
list(APPEND weft_arch_wasmfx_hdrs include/weft/arch/wasmfx/backend.h)
list(APPEND weft_arch_wasmfx_defines WEFT_WASMFX)
list(APPEND weft_arch_wasmfx_deps
  arch_contract
  arch_portable
  arch_wasm_fp_control)

# //arch/win64:unwind
list(APPEND weft_arch_win64_unwind_srcs arch/win64/unwind.cc)
list(APPEND weft_arch_win64_unwind_deps arch_contract)

# //arch/win64:win64
list(APPEND weft_arch_win64_srcs
  arch/win64/nested.cc
  arch/win64/switch.S
  arch/windows/stack_limit.cc
  arch/windows/system.cc)
list(APPEND weft_arch_win64_hdrs
  include/weft/arch/win64/backend.h
  include/weft/arch/win64/called_switch.h
  include/weft/arch/win64/frame.h)
if(weft_msvc_abi)
  list(APPEND weft_arch_win64_linkopts "-Wl,/cetcompat:no")
endif()
list(APPEND weft_arch_win64_deps
  arch_contract
  arch_windows
  arch_x86_64_common)

# //arch/windows:exit_order
if(weft_msvc_abi)
  list(APPEND weft_arch_windows_exit_order_srcs arch/windows/exit_order_msvc.cc)
else()
  list(APPEND weft_arch_windows_exit_order_srcs arch/windows/exit_order_mingw.cc)
endif()
if(weft_msvc_abi)
else()
  list(APPEND weft_arch_windows_exit_order_linkopts -pthread)
endif()

# //arch/windows:windows
list(APPEND weft_arch_windows_hdrs include/weft/arch/windows/teb.h)
list(APPEND weft_arch_windows_deps
  arch_common_backend
  arch_contract
  arch_windows_exit_order)

# //arch/x86:x86
list(APPEND weft_arch_x86_srcs arch/x86/cpu.cc)
list(APPEND weft_arch_x86_hdrs
  include/weft/arch/x86/fp_control.h
  include/weft/arch/x86/mxcsr.h)
list(APPEND weft_arch_x86_deps arch_contract)

# //arch/x86_32:x86_32
list(APPEND weft_arch_x86_32_srcs arch/x86_32/switch.S)
if(weft_os STREQUAL "windows")
  list(APPEND weft_arch_x86_32_srcs
    arch/x86_32/win32.cc
    arch/windows/stack_limit.cc
    arch/windows/system.cc)
else()
  list(APPEND weft_arch_x86_32_srcs arch/x86_32/system_v.cc)
endif()
list(APPEND weft_arch_x86_32_hdrs
  include/weft/arch/x86_32/backend.h
  include/weft/arch/x86_32/frame.h
  include/weft/arch/x86_32/inline_switch.h
  include/weft/arch/x86_32/system_v.h
  include/weft/arch/x86_32/win32.h)
list(APPEND weft_arch_x86_32_deps
  arch_assembly
  arch_common_backend
  arch_x86)
if(weft_os STREQUAL "windows")
  list(APPEND weft_arch_x86_32_deps arch_windows)
endif()
list(APPEND weft_arch_x86_32_deps arch_contract)

# //arch/x86_64:common
list(APPEND weft_arch_x86_64_common_hdrs
  include/weft/arch/x86_64/common.h
  include/weft/arch/x86_64/inline_switch.h
  include/weft/arch/x86_64/switch_statement.h)
list(APPEND weft_arch_x86_64_common_deps
  arch_common_backend
  arch_contract
  arch_x86)

# //arch/x86_64:features
list(APPEND weft_arch_x86_64_features_srcs arch/x86_64/nonshared.S)
list(APPEND weft_arch_x86_64_features_deps arch_assembly)

# //arch/x86_64:x86_64
list(APPEND weft_arch_x86_64_srcs arch/x86_64/switch.S)
list(APPEND weft_arch_x86_64_hdrs
  include/weft/arch/x86_64/backend.h
  include/weft/arch/x86_64/frame.h
  include/weft/arch/x86_64/thread_local.h)
list(APPEND weft_arch_x86_64_deps
  arch_assembly
  arch_contract
  arch_x86_64_common)

# //arch:arch
if(weft_cpu STREQUAL "aarch64")
  list(APPEND weft_arch_srcs
    arch/lazy_state_aarch64.cc
    arch/spill.cc)
elseif(weft_cpu STREQUAL "wasm32")
else()
  list(APPEND weft_arch_srcs arch/spill.cc)
endif()
list(APPEND weft_arch_deps arch_contract)
if(weft_forced_ucontext)
  list(APPEND weft_arch_deps arch_ucontext)
elseif(weft_wasmfx)
  list(APPEND weft_arch_deps arch_wasmfx)
else()
  list(APPEND weft_arch_deps arch_best)
endif()

# //arch:best
if(weft_os STREQUAL "windows")
  list(APPEND weft_arch_best_deps arch_for_windows)
else()
  list(APPEND weft_arch_best_deps arch_for_cpu)
endif()

# //arch:common_backend
list(APPEND weft_arch_common_backend_hdrs
  include/weft/arch/common_backend.h
  include/weft/arch/trampolines.h)

# //arch:contract
list(APPEND weft_arch_contract_hdrs
  include/weft/arch/arch.h
  include/weft/arch/attributes.h
  include/weft/arch/backend.h
  include/weft/arch/c_switch.h
  include/weft/arch/continuations.h
  include/weft/arch/exception_globals.h
  include/weft/arch/growth.h
  include/weft/arch/lazy_state.h
  include/weft/arch/refusals.h
  include/weft/arch/thread_local.h
  include/weft/arch/transfer.h
  include/weft/arch/types.h)

# //arch:fallback
if(weft_os STREQUAL "freebsd")
  list(APPEND weft_arch_fallback_deps arch_ucontext)
elseif(weft_os STREQUAL "linux")
  list(APPEND weft_arch_fallback_deps arch_ucontext)
elseif(weft_os STREQUAL "macos")
  list(APPEND weft_arch_fallback_deps arch_ucontext)
elseif(weft_os STREQUAL "netbsd")
  list(APPEND weft_arch_fallback_deps arch_ucontext)
else()
  set(weft_arch_fallback_error "Weft has no context switch for this platform; docs/targets.md lists those it has and how to add one.")
endif()

# //arch:for_cpu
if(weft_cpu STREQUAL "aarch64")
  list(APPEND weft_arch_for_cpu_deps arch_aarch64)
elseif(weft_cpu STREQUAL "armv7")
  list(APPEND weft_arch_for_cpu_deps arch_armv7)
elseif(weft_cpu STREQUAL "riscv32")
  list(APPEND weft_arch_for_cpu_deps arch_riscv)
elseif(weft_cpu STREQUAL "riscv64")
  list(APPEND weft_arch_for_cpu_deps arch_riscv)
elseif(weft_cpu STREQUAL "wasm32")
  list(APPEND weft_arch_for_cpu_deps arch_wasm)
elseif(weft_cpu STREQUAL "x86_32")
  list(APPEND weft_arch_for_cpu_deps arch_x86_32)
elseif(weft_cpu STREQUAL "x86_64")
  list(APPEND weft_arch_for_cpu_deps arch_x86_64)
else()
  list(APPEND weft_arch_for_cpu_deps arch_fallback)
endif()

# //arch:for_windows
if(weft_cpu STREQUAL "x86_32")
  list(APPEND weft_arch_for_windows_deps arch_x86_32)
elseif(weft_cpu STREQUAL "x86_64")
  list(APPEND weft_arch_for_windows_deps arch_win64)
else()
  set(weft_arch_for_windows_error "Weft has no context switch for this platform; docs/targets.md lists those it has and how to add one.")
endif()

# //runtime/adapters:asio_adapter
list(APPEND weft_runtime_adapters_asio_adapter_hdrs
  include/weft/asio.h
  include/weft/internal/asio_flavor.h
  include/weft/internal/asio_wait.h)
list(APPEND weft_runtime_adapters_asio_adapter_deps runtime_sched)

# //runtime/adapters:boost_context_adapter
list(APPEND weft_runtime_adapters_boost_context_adapter_hdrs include/weft/boost_context.h)
list(APPEND weft_runtime_adapters_boost_context_adapter_deps runtime_stack)

# //runtime/await:await
list(APPEND weft_runtime_await_hdrs
  include/weft/await.h
  include/weft/internal/awaiters.h
  include/weft/internal/blocking_await.h)
list(APPEND weft_runtime_await_deps
  runtime_sched
  runtime_sync
  runtime_wait)

# //runtime/await:select
list(APPEND weft_runtime_await_select_hdrs
  include/weft/internal/typed_arms.h
  include/weft/select.h)
list(APPEND weft_runtime_await_select_deps
  runtime_io
  runtime_sched
  runtime_sync
  runtime_wait)

# //runtime/backtrace:backtrace
list(APPEND weft_runtime_backtrace_srcs runtime/backtrace/memory_reader.cc)
if(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_backtrace_srcs
    runtime/backtrace/memory_reader_linux.cc
    runtime/backtrace/snapshot_linux.cc
    runtime/backtrace/thread_backtrace_linux.cc
    runtime/backtrace/unwind_table_linux.cc)
elseif(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_backtrace_srcs
    runtime/backtrace/memory_reader_windows.cc
    runtime/backtrace/thread_backtrace_none.cc)
else()
  list(APPEND weft_runtime_backtrace_srcs
    runtime/backtrace/memory_reader_posix.cc
    runtime/backtrace/thread_backtrace_none.cc)
endif()
if(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_backtrace_deps
    arch
    arch_signal_context
    runtime_base
    runtime_base_call_line)
endif()

# //runtime/base:base
list(APPEND weft_runtime_base_srcs
  runtime/base/message.cc
  runtime/base/raise.cc)
if(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_base_srcs runtime/base/standard_error_windows.cc)
else()
  list(APPEND weft_runtime_base_srcs runtime/base/standard_error_posix.cc)
endif()
list(APPEND weft_runtime_base_hdrs
  include/weft/internal/fatal.h
  include/weft/internal/raise.h)
list(APPEND weft_runtime_base_deps
  arch
  runtime_base_private_headers)

# //runtime/base:call_line
list(APPEND weft_runtime_base_call_line_srcs runtime/base/call_line.cc)
if(weft_no_abseil)
  list(APPEND weft_runtime_base_call_line_srcs runtime/base/symbol_name_none.cc)
else()
  list(APPEND weft_runtime_base_call_line_srcs runtime/base/symbol_name_abseil.cc)
endif()
list(APPEND weft_runtime_base_call_line_deps runtime_base)
if(weft_no_abseil)
else()
  list(APPEND weft_runtime_base_call_line_deps abseil_cpp)
endif()

# //runtime/base:process
if(weft_msvc_abi)
else()
  list(APPEND weft_runtime_base_process_srcs runtime/base/thread_exit_posix.cc)
endif()
if(weft_os STREQUAL "windows" AND weft_msvc_abi)
  list(APPEND weft_runtime_base_process_srcs
    runtime/base/modules_windows.cc
    runtime/base/process_msvc.cc
    runtime/base/process_windows.cc)
elseif(weft_cpu STREQUAL "wasm32")
  list(APPEND weft_runtime_base_process_srcs
    runtime/base/modules_none.cc
    runtime/base/process_wasm.cc)
elseif(weft_os STREQUAL "macos")
  list(APPEND weft_runtime_base_process_srcs
    runtime/base/exit_unwinding.cc
    runtime/base/exit_search_posix.cc
    runtime/base/modules_none.cc
    runtime/base/process_posix.cc)
elseif(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_base_process_srcs
    runtime/base/exit_unwinding.cc
    runtime/base/exit_address_mingw.cc
    runtime/base/exit_search_windows.cc
    runtime/base/modules_windows.cc
    runtime/base/process_windows.cc)
else()
  list(APPEND weft_runtime_base_process_srcs
    runtime/base/exit_unwinding.cc
    runtime/base/exit_search_posix.cc
    runtime/base/modules_elf.cc
    runtime/base/process_posix.cc)
endif()
if(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_base_process_linkopts
    -ldl
    -pthread)
endif()
list(APPEND weft_runtime_base_process_deps
  arch
  runtime_base_private_headers
  runtime_base_unwinder)

# //runtime/base:system_stack
if(weft_cpu STREQUAL "wasm32")
  list(APPEND weft_runtime_base_system_stack_srcs runtime/base/system_stack_linux.cc)
elseif(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_base_system_stack_srcs runtime/base/system_stack_linux.cc)
else()
  list(APPEND weft_runtime_base_system_stack_srcs runtime/base/system_stack_none.cc)
endif()
if(weft_cpu STREQUAL "wasm32")
  list(APPEND weft_runtime_base_system_stack_srcs runtime/base/alternate_stack_none.cc)
elseif(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_base_system_stack_srcs runtime/base/alternate_stack_none.cc)
else()
  list(APPEND weft_runtime_base_system_stack_srcs runtime/base/alternate_stack_posix.cc)
endif()
list(APPEND weft_runtime_base_system_stack_deps
  arch
  runtime_base)

# //runtime/base:tools
list(APPEND weft_runtime_base_tools_srcs runtime/base/valgrind.cc)
list(APPEND weft_runtime_base_tools_deps arch)

# //runtime/base:unwinder
list(APPEND weft_runtime_base_unwinder_deps arch)
if(weft_msvc_abi)
  list(APPEND weft_runtime_base_unwinder_deps arch_win64_unwind)
endif()

# //runtime/c:c
list(APPEND weft_runtime_c_srcs
  runtime/c/context.cc
  runtime/c/fiber.cc
  runtime/c/fiber_switch.cc
  runtime/c/local.cc
  runtime/c/stack.cc
  runtime/c/status.cc)
list(APPEND weft_runtime_c_hdrs
  include/weft/internal/c_switch.h
  include/weft/weft.h)
list(APPEND weft_runtime_c_deps
  arch
  runtime_base
  runtime_c_private_headers
  runtime_context
  runtime_fiber
  runtime_stack)

# //runtime/c:inspect
list(APPEND weft_runtime_c_inspect_srcs runtime/c/inspect.cc)
list(APPEND weft_runtime_c_inspect_hdrs include/weft/c_inspect.h)
list(APPEND weft_runtime_c_inspect_deps
  runtime_c
  runtime_inspect)

# //runtime/c:scheduler
list(APPEND weft_runtime_c_scheduler_srcs
  runtime/c/scheduler.cc
  runtime/c/sync.cc
  runtime/c/timer.cc)
list(APPEND weft_runtime_c_scheduler_hdrs include/weft/c_scheduler.h)
list(APPEND weft_runtime_c_scheduler_deps
  runtime_c
  runtime_sched
  runtime_sync
  runtime_wait)

# //runtime/context:context
list(APPEND weft_runtime_context_srcs
  runtime/context/annotation_life.cc
  runtime/context/annotation_roots.cc
  runtime/context/annotation_switch.cc
  runtime/context/context_record.cc
  runtime/context/outcome.cc
  runtime/context/slow_switch.cc)
if(weft_msvc_abi)
  list(APPEND weft_runtime_context_srcs runtime/context/exception_state_msvc.cc)
else()
  list(APPEND weft_runtime_context_srcs runtime/context/exception_state_itanium.cc)
endif()
list(APPEND weft_runtime_context_hdrs
  include/weft/context.h
  include/weft/internal/context_record.h
  include/weft/internal/outcome.h
  include/weft/internal/stack_object.h
  include/weft/internal/switch.h
  include/weft/internal/thread_state.h)
if(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_context_copts -fno-omit-frame-pointer)
endif()
list(APPEND weft_runtime_context_deps
  arch
  arch_shadow_stack
  runtime_base
  runtime_base_process
  runtime_base_system_stack
  runtime_base_tools
  runtime_context_private_headers
  runtime_stack)

# //runtime/fiber:fiber
list(APPEND weft_runtime_fiber_srcs
  runtime/fiber/debug_layout.cc
  runtime/fiber/escape_check.cc
  runtime/fiber/fiber_hibernation.cc
  runtime/fiber/fiber_life.cc
  runtime/fiber/fiber_local.cc
  runtime/fiber/fiber_switch.cc
  runtime/fiber/local_keys.cc
  runtime/fiber/local_table.cc
  runtime/fiber/other_copies.cc
  runtime/fiber/stack_bounds.cc)
if(weft_cpu STREQUAL "wasm32")
  list(APPEND weft_runtime_fiber_srcs runtime/fiber/thread_stack_wasm.cc)
elseif(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_fiber_srcs runtime/fiber/thread_stack_windows.cc)
else()
  list(APPEND weft_runtime_fiber_srcs runtime/fiber/thread_stack_posix.cc)
endif()
list(APPEND weft_runtime_fiber_hdrs
  include/weft/coroutine.h
  include/weft/fiber.h
  include/weft/fiber_local.h
  include/weft/generator.h
  include/weft/internal/coroutine_base.h
  include/weft/internal/fiber_life.h
  include/weft/internal/fiber_name.h
  include/weft/internal/fiber_record.h
  include/weft/internal/fiber_switch.h
  include/weft/internal/pull_range.h
  include/weft/stack_bounds.h)
list(APPEND weft_runtime_fiber_deps
  arch
  arch_copy_note
  runtime_base
  runtime_base_process
  runtime_base_system_stack
  runtime_base_tools
  runtime_context
  runtime_fiber_private_headers
  runtime_stack)

# //runtime/guest:guest
list(APPEND weft_runtime_guest_srcs
  runtime/guest/control_calls.cc
  runtime/guest/debugging.cc
  runtime/guest/exit.cc
  runtime/guest/export_table.cc
  runtime/guest/faults.cc
  runtime/guest/guest_thread.cc
  runtime/guest/host_calls.cc
  runtime/guest/host_stack.cc
  runtime/guest/listing.cc
  runtime/guest/machine_calls.cc
  runtime/guest/machine_host.cc
  runtime/guest/machine_state.cc
  runtime/guest/mapping.cc
  runtime/guest/native_host.cc
  runtime/guest/native_state.cc
  runtime/guest/observer.cc
  runtime/guest/record_calls.cc
  runtime/guest/record_pool.cc
  runtime/guest/record_table.cc
  runtime/guest/stack_lookup.cc
  runtime/guest/state_error.cc
  runtime/guest/state_format.cc
  runtime/guest/transfer.cc)
if(weft_cpu STREQUAL "wasm32")
  list(APPEND weft_runtime_guest_srcs
    runtime/guest/signal_stack_none.cc
    runtime/guest/thread_stack_posix.cc)
elseif(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_guest_srcs
    runtime/guest/signal_stack_none.cc
    runtime/guest/thread_stack_windows.cc)
else()
  list(APPEND weft_runtime_guest_srcs
    runtime/guest/signal_stack_posix.cc
    runtime/guest/thread_stack_posix.cc)
endif()
list(APPEND weft_runtime_guest_hdrs
  include/weft/guest.h
  include/weft/guest_machine.h
  include/weft/guest_state.h
  include/weft/internal/guest_call.h
  include/weft/sce_fiber.h
  include/weft/sce_machine.h)
list(APPEND weft_runtime_guest_copts
  -O2
  -fomit-frame-pointer)
if(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_guest_copts -mno-stackrealign)
endif()
if(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_guest_linkopts -Wl,-z,now)
endif()
list(APPEND weft_runtime_guest_deps
  arch
  runtime_base
  runtime_base_process
  runtime_base_system_stack
  runtime_base_tools
  runtime_context
  runtime_stack
  runtime_stack_os)

# //runtime/inspect:inspect
list(APPEND weft_runtime_inspect_srcs
  runtime/inspect/dump.cc
  runtime/inspect/inspect.cc)
if(weft_cpu STREQUAL "wasm32")
  list(APPEND weft_runtime_inspect_srcs runtime/inspect/call_chain_wasm.cc)
else()
  list(APPEND weft_runtime_inspect_srcs runtime/inspect/call_chain.cc)
endif()
list(APPEND weft_runtime_inspect_hdrs include/weft/inspect.h)
list(APPEND weft_runtime_inspect_deps
  arch
  runtime_base
  runtime_base_call_line
  runtime_base_unwinder
  runtime_context
  runtime_fiber
  runtime_guest
  runtime_stack)

# //runtime/io:io
if(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_io_srcs
    runtime/io/address.cc
    runtime/io/batch.cc
    runtime/io/descriptor_wait.cc
    runtime/io/epoll/epoll_poller.cc
    runtime/io/epoll/watches.cc
    runtime/io/file.cc
    runtime/io/listener.cc
    runtime/io/owned_descriptor.cc
    runtime/io/owned_wait.cc
    runtime/io/self_poll.cc
    runtime/io/socket.cc
    runtime/io/sockets.cc
    runtime/io/system.cc
    runtime/io/transfer.cc
    runtime/io/udp_socket.cc)
endif()
if(weft_os STREQUAL "linux" AND weft_liburing)
  list(APPEND weft_runtime_io_srcs runtime/io/uring/ring_liburing.cc)
elseif(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_io_srcs runtime/io/uring/ring_none.cc)
endif()
if(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_io_hdrs
    include/weft/address.h
    include/weft/file.h
    include/weft/internal/descriptor_arm.h
    include/weft/io.h
    include/weft/io_handle.h
    include/weft/io_result.h
    include/weft/net.h)
endif()
if(weft_os STREQUAL "linux" AND weft_liburing)
  list(APPEND weft_runtime_io_linkopts -luring)
endif()
list(APPEND weft_runtime_io_deps
  arch
  runtime_base
  runtime_base_process
  runtime_fiber
  runtime_sched
  runtime_wait)

# //runtime/lock_check:lock_check
list(APPEND weft_runtime_lock_check_srcs runtime/lock_check/lock_check_linux.cc)
list(APPEND weft_runtime_lock_check_linkopts
  -Wl,-u,weft_lock_check
  -ldl)
list(APPEND weft_runtime_lock_check_deps runtime_wait_thread_locks)

# //runtime/sched:sched
list(APPEND weft_runtime_sched_srcs
  runtime/sched/biased_lock.cc
  runtime/sched/blocking_pool.cc
  runtime/sched/fence_system.cc
  runtime/sched/fork_join.cc
  runtime/sched/monitor.cc
  runtime/sched/pool.cc
  runtime/sched/scheduler.cc
  runtime/sched/task_group.cc
  runtime/sched/task_state.cc
  runtime/sched/timers.cc
  runtime/sched/trace.cc
  runtime/sched/trace_buffer.cc
  runtime/sched/worker_idle.cc
  runtime/sched/worker_pick.cc
  runtime/sched/worker_share.cc
  runtime/sched/worker_switch.cc
  runtime/sched/worker_tick.cc)
if(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_sched_srcs
    runtime/sched/os_posix.cc
    runtime/sched/processors_linux.cc)
elseif(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_sched_srcs runtime/sched/os_windows.cc)
else()
  list(APPEND weft_runtime_sched_srcs
    runtime/sched/os_posix.cc
    runtime/sched/processors_posix.cc)
endif()
list(APPEND weft_runtime_sched_hdrs
  include/weft/blocking.h
  include/weft/internal/fork_join.h
  include/weft/internal/fork_list.h
  include/weft/internal/task_closure.h
  include/weft/internal/task_state.h
  include/weft/internal/task_watchers.h
  include/weft/parallel.h
  include/weft/scheduler.h
  include/weft/task.h
  include/weft/task_group.h)
list(APPEND weft_runtime_sched_deps
  arch
  runtime_backtrace
  runtime_base
  runtime_base_process
  runtime_base_system_stack
  runtime_context
  runtime_fiber
  runtime_stack
  runtime_stack_os
  runtime_wait)

# //runtime/stack:stack
list(APPEND weft_runtime_stack_srcs
  runtime/stack/backtrace.cc
  runtime/stack/error.cc
  runtime/stack/hibernation.cc
  runtime/stack/high_water.cc
  runtime/stack/idle_pages.cc
  runtime/stack/lookup.cc
  runtime/stack/overflow.cc
  runtime/stack/pool.cc
  runtime/stack/range_table.cc
  runtime/stack/raw_bytes.cc
  runtime/stack/slab.cc
  runtime/stack/stack_cache.cc
  runtime/stack/stack_index.cc)
if(weft_cpu STREQUAL "wasm32")
  list(APPEND weft_runtime_stack_srcs runtime/stack/os_wasm.cc)
elseif(weft_os STREQUAL "linux")
  list(APPEND weft_runtime_stack_srcs
    runtime/stack/os_posix.cc
    runtime/stack/os_posix_faults.cc
    runtime/stack/os_posix_report.cc
    runtime/stack/os_linux.cc
    runtime/stack/os_linux_ticks.cc)
elseif(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_stack_srcs
    runtime/stack/os_windows.cc
    runtime/stack/os_windows_faults.cc)
else()
  list(APPEND weft_runtime_stack_srcs
    runtime/stack/os_posix.cc
    runtime/stack/os_posix_faults.cc
    runtime/stack/os_posix_report.cc
    runtime/stack/os_plain_posix.cc
    runtime/stack/os_plain_posix_ticks.cc)
endif()
list(APPEND weft_runtime_stack_hdrs
  include/weft/internal/size_class.h
  include/weft/internal/stack_cache.h
  include/weft/internal/stack_record.h
  include/weft/stack.h)
if(weft_cpu STREQUAL "armv7")
  list(APPEND weft_runtime_stack_copts -funwind-tables)
endif()
list(APPEND weft_runtime_stack_deps
  arch
  arch_signal_context
  runtime_base
  runtime_base_call_line
  runtime_base_process
  runtime_base_system_stack
  runtime_base_tools
  runtime_base_unwinder
  runtime_stack_os
  runtime_stack_private_headers)

# //runtime/sync:sync
list(APPEND weft_runtime_sync_srcs
  runtime/sync/channel.cc
  runtime/sync/permits.cc
  runtime/sync/recursive_mutex.cc
  runtime/sync/select.cc
  runtime/sync/sync.cc)
list(APPEND weft_runtime_sync_hdrs
  include/weft/channel.h
  include/weft/internal/channel_base.h
  include/weft/internal/permits.h
  include/weft/internal/selection.h
  include/weft/promise.h
  include/weft/sync.h)
list(APPEND weft_runtime_sync_deps
  arch
  runtime_base
  runtime_fiber
  runtime_wait)

# //runtime/wait:thread_locks
list(APPEND weft_runtime_wait_thread_locks_deps arch_contract)

# //runtime/wait:wait
list(APPEND weft_runtime_wait_srcs
  runtime/wait/callback.cc
  runtime/wait/cancellation.cc
  runtime/wait/countdown.cc
  runtime/wait/spin_lock.cc
  runtime/wait/thread_locks.cc
  runtime/wait/wait.cc
  runtime/wait/wait_thread.cc)
if(weft_os STREQUAL "windows")
  list(APPEND weft_runtime_wait_srcs runtime/wait/os_windows.cc)
else()
  list(APPEND weft_runtime_wait_srcs runtime/wait/os_posix.cc)
endif()
list(APPEND weft_runtime_wait_hdrs
  include/weft/internal/callback_waiter.h
  include/weft/internal/countdown.h
  include/weft/internal/select_arm.h
  include/weft/internal/spin_lock.h
  include/weft/internal/task_record.h
  include/weft/internal/waiter.h
  include/weft/wait_limit.h)
list(APPEND weft_runtime_wait_deps
  arch
  runtime_base
  runtime_base_process
  runtime_base_system_stack
  runtime_context
  runtime_fiber
  runtime_wait_thread_locks)

# //tools/package:nonshared
if(weft_cpu STREQUAL "x86_64" AND weft_os STREQUAL "linux")
  list(APPEND weft_tools_package_nonshared_deps arch_x86_64_features)
endif()
