/* Everything that differs between compilers, but for a back end's assembly.
 * Valid as C and as C++.
 *
 * GCC and Clang, clang-cl included, have GNU extensions. Microsoft's cl has
 * none, and gets the second half of this file. Defining WEFT_NO_GNU_EXTENSIONS
 * gives that half to clang-cl too, which is how it is tested. */

#ifndef WEFT_ARCH_ATTRIBUTES_H_
#define WEFT_ARCH_ATTRIBUTES_H_

#include "weft/arch/refusals.h"

/* For a 64-bit member of a guest's structure. System V on 32-bit x86 would
 * align it to 4 bytes only. */
#if defined(__i386__) && !defined(_WIN32)
#define WEFT_ALIGNED_8 __attribute__((aligned(8)))
#else
#define WEFT_ALIGNED_8
#endif

#if (defined(__GNUC__) || defined(__clang__)) && \
    !defined(WEFT_NO_GNU_EXTENSIONS)
#define WEFT_GNU_EXTENSIONS 1
#elif defined(_MSC_VER)
#define WEFT_GNU_EXTENSIONS 0
#else
#error "Weft needs GCC, Clang or Microsoft's compiler."
#endif

/* WEFT_API marks what the shared library exports. A program that uses the DLL
 * must define WEFT_SHARED. */
#ifndef _WIN32
#define WEFT_API __attribute__((visibility("default")))
#define WEFT_LOCAL __attribute__((visibility("hidden")))
#else
#if defined(WEFT_BUILDING_SHARED_LIBRARY)
#define WEFT_API __declspec(dllexport)
#elif defined(WEFT_SHARED)
#define WEFT_API __declspec(dllimport)
#else
#define WEFT_API
#endif
#define WEFT_LOCAL
#endif

#define WEFT_EXPANDED_STRING(text) WEFT_STRING(text)
#define WEFT_STRING(text) #text

#ifdef _MSC_VER
#define WEFT_NO_UNIQUE_ADDRESS [[msvc::no_unique_address]]
#else
#define WEFT_NO_UNIQUE_ADDRESS [[no_unique_address]]
#endif

#if defined(_MSC_VER) && defined(__cplusplus)
extern "C" void* _AddressOfReturnAddress(void);
#pragma intrinsic(_AddressOfReturnAddress)
#endif

/* Calls `function` when the module is loaded. For C++, outside any function. */
#define WEFT_RUN_AT_LOAD(function) \
  [[maybe_unused]] static const bool has_run_##function = (function(), true)

#if WEFT_GNU_EXTENSIONS

/* The calling convention of guest code: System V on every x86-64 host. */
#define WEFT_SCE_ABI_NAME "sysv"
#ifdef _WIN64
#define WEFT_SCE_ABI __attribute__((sysv_abi))
#else
#define WEFT_SCE_ABI
#endif

#define WEFT_ALWAYS_INLINE inline __attribute__((always_inline))
#define WEFT_INLINE_LAMBDA __attribute__((always_inline))
#define WEFT_NOINLINE __attribute__((noinline))
#define WEFT_NORETURN __attribute__((noreturn))
#define WEFT_COLD __attribute__((cold))
#define WEFT_MAY_ALIAS __attribute__((may_alias))
#define WEFT_RETURNS_NONNULL __attribute__((returns_nonnull))
#define WEFT_NO_STACK_PROTECTOR __attribute__((no_stack_protector))
#define WEFT_USED __attribute__((used))
#define WEFT_RETAINED __attribute__((used, retain))

/* A function whose body callers may assume nothing about, even under LTO. Its
 * thread-local reads are therefore made on the thread that calls it. Clang has
 * no such attribute: there the body must also hold WEFT_SIDE_EFFECT or another
 * side effect. */
#if __has_attribute(noipa)
#define WEFT_OPAQUE __attribute__((noipa))
#else
#define WEFT_OPAQUE __attribute__((noinline))
#endif

/* Has calls to a function bound at load time, and not lazily. */
#if defined(__ELF__) && __has_attribute(noplt)
#define WEFT_NO_PLT __attribute__((noplt))
#else
#define WEFT_NO_PLT
#endif

/* For code that runs while a sanitizer and the CPU disagree on the stack, or
 * that reads the frames of others. It may call only functions like itself and
 * those that are always inlined. WEFT_INVISIBLE also keeps the function out of
 * ThreadSanitizer's call stacks, for one that starts and ends on different
 * ones. */
#ifdef __clang__
#define WEFT_INVISIBLE \
  WEFT_UNSANITIZED __attribute__((disable_sanitizer_instrumentation))
#define WEFT_UNSANITIZED \
  __attribute__((noinline, no_sanitize("address", "memory", "thread")))
#else
#define WEFT_INVISIBLE WEFT_UNSANITIZED
#define WEFT_UNSANITIZED \
  __attribute__((noinline, no_sanitize("address", "thread")))
#endif

/* Silences a warning of GCC and Clang, such as "-Wshadow", from here on. */
#define WEFT_IGNORE_WARNING(option) \
  _Pragma(WEFT_STRING(GCC diagnostic ignored option))

/* Before a loop. */
#define WEFT_UNROLL(count) _Pragma(WEFT_STRING(GCC unroll count))

/* A statement that the optimizer can neither remove nor see through. */
#define WEFT_SIDE_EFFECT() __asm__ volatile("")
/* Makes the running function keep its callers' registers on the stack. */
#define WEFT_SPILL_REGISTERS() __builtin_unwind_init()
/* An address in the running function's frame. */
#define WEFT_FRAME_ADDRESS() __builtin_frame_address(0)
/* The frame pointer as the running function's caller left it. */
#ifndef _MSC_VER
#define WEFT_CALLER_FRAME_POINTER() __builtin_frame_address(1)
#else
/* Clang ignores the level on Windows. But a function that uses its own frame
 * pointer starts by pushing the old one. */
#define WEFT_CALLER_FRAME_POINTER()                              \
  __extension__({                                                \
    __asm__ volatile("" : : "r"(__builtin_frame_address(0)));    \
    static_cast<void* volatile*>(_AddressOfReturnAddress())[-1]; \
  })
#endif
#define WEFT_EXPECT(value, usual) __builtin_expect(value, usual)
#define WEFT_PREFETCH(address) __builtin_prefetch(address)
#define WEFT_PREFETCH_FOR_WRITE(address) __builtin_prefetch(address, 1)
#define WEFT_TRAP() __builtin_trap()
#define WEFT_UNREACHABLE() __builtin_unreachable()

/* Atomic access to a plain variable; libc++ 18 has no std::atomic_ref. `order`
 * is RELAXED, ACQUIRE, RELEASE, ACQ_REL or SEQ_CST. */
#define WEFT_ATOMIC_LOAD(address, order) \
  __atomic_load_n(address, __ATOMIC_##order)
#define WEFT_ATOMIC_STORE(address, value, order) \
  __atomic_store_n(address, value, __ATOMIC_##order)
#define WEFT_ATOMIC_EXCHANGE(address, value, order) \
  __atomic_exchange_n(address, value, __ATOMIC_##order)

/* An unwinder's rules for a function are wrong while an inline switch has moved
 * the stack pointer, so a profiler that interrupts there is told to stop. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define WEFT_CFI_HIDE(return_column) \
  ".cfi_remember_state\n.cfi_undefined " #return_column "\n"
#define WEFT_CFI_SHOW ".cfi_restore_state\n"
#else
#define WEFT_CFI_HIDE(return_column)
#define WEFT_CFI_SHOW
#endif

/* The assembler's name for a C symbol, given as a string. */
#define WEFT_SYMBOL(name) WEFT_EXPANDED_STRING(__USER_LABEL_PREFIX__) name

/* Declares `name` for the C function `symbol`. It is null if the process has no
 * such function, and wherever the format is not ELF. */
#ifdef __ELF__
#define WEFT_OPTIONAL_FUNCTION(result, name, symbol, ...) \
  __attribute__((weak)) result name(__VA_ARGS__) noexcept __asm__(symbol)
#endif

#else /* Microsoft's dialect. */

#include <setjmp.h>

#ifdef __cplusplus
#include <atomic>
#include <type_traits>
#endif

/* It cannot express System V, so guest code has the host's convention. */
#define WEFT_SCE_ABI_NAME "win64"
#define WEFT_SCE_ABI

#define WEFT_ALWAYS_INLINE __forceinline
#define WEFT_INLINE_LAMBDA
#define WEFT_NOINLINE __declspec(noinline)
#define WEFT_NORETURN __declspec(noreturn)
#define WEFT_COLD
#define WEFT_MAY_ALIAS
#define WEFT_RETURNS_NONNULL
#define WEFT_NO_STACK_PROTECTOR __declspec(safebuffers)
#define WEFT_USED
#define WEFT_RETAINED
#define WEFT_OPAQUE __declspec(noinline)
#define WEFT_NO_PLT
#define WEFT_INVISIBLE
#define WEFT_UNSANITIZED
#define WEFT_IGNORE_WARNING(option)
#define WEFT_UNROLL(count)

#define WEFT_SIDE_EFFECT()                          \
  {                                                 \
    [[maybe_unused]] volatile char side_effect = 0; \
  }
#define WEFT_SPILL_REGISTERS() \
  jmp_buf spilled_registers;   \
  setjmp(spilled_registers)
#define WEFT_FRAME_ADDRESS() _AddressOfReturnAddress()
#define WEFT_CALLER_FRAME_POINTER() static_cast<void*>(nullptr)
#define WEFT_EXPECT(value, usual) (value)
#define WEFT_PREFETCH(address) static_cast<void>(address)
#define WEFT_PREFETCH_FOR_WRITE(address) static_cast<void>(address)
#define WEFT_TRAP() \
  for (;;) __debugbreak()
#define WEFT_UNREACHABLE() __assume(0)

#define WEFT_ORDER_RELAXED std::memory_order_relaxed
#define WEFT_ORDER_ACQUIRE std::memory_order_acquire
#define WEFT_ORDER_RELEASE std::memory_order_release
#define WEFT_ORDER_ACQ_REL std::memory_order_acq_rel
#define WEFT_ORDER_SEQ_CST std::memory_order_seq_cst
#define WEFT_ATOMIC(address) \
  std::atomic_ref(           \
      const_cast<std::remove_cvref_t<decltype(*(address))>&>(*(address)))
#define WEFT_ATOMIC_LOAD(address, order) \
  WEFT_ATOMIC(address).load(WEFT_ORDER_##order)
#define WEFT_ATOMIC_STORE(address, value, order) \
  WEFT_ATOMIC(address).store(value, WEFT_ORDER_##order)
#define WEFT_ATOMIC_EXCHANGE(address, value, order) \
  WEFT_ATOMIC(address).exchange(value, WEFT_ORDER_##order)

#endif /* WEFT_GNU_EXTENSIONS */

/* WEFT_REQUIRE_SCE_ABI makes the link fail if the library's guest calls have
 * another convention, as between cl and clang-cl. WEFT_CALLS_GUEST_CODE marks a
 * function that calls through a guest's pointer: Control Flow Guard may not
 * know the target, and Clang's check loses it in a System V call. */
#ifdef _MSC_VER
#define WEFT_REQUIRE_SCE_ABI \
  __pragma(                  \
      comment(linker, "/include:weft_built_for_" WEFT_SCE_ABI_NAME "_guests"))
#define WEFT_CALLS_GUEST_CODE __declspec(guard(nocf))
#else
#define WEFT_REQUIRE_SCE_ABI
#define WEFT_CALLS_GUEST_CODE
#endif

#ifndef WEFT_OPTIONAL_FUNCTION
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarators. */
#define WEFT_OPTIONAL_FUNCTION(result, name, symbol, ...) \
  inline result (*name)(__VA_ARGS__) noexcept = nullptr
/* NOLINTEND(bugprone-macro-parentheses) */
#endif

#ifdef __has_feature
#if __has_feature(safe_stack)
#error "Weft does not switch the second stack of -fsanitize=safe-stack."
#endif
#if __has_feature(shadow_call_stack)
#error "Weft does not switch the stack of -fsanitize=shadow-call-stack."
#endif
#endif

/* MemorySanitizer misreports whatever uninstrumented code has written, so its
 * users are stopped at link time unless the library defines this. */
#ifdef __has_feature
#if __has_feature(memory_sanitizer)
#define WEFT_MEMORY_SANITIZER
extern WEFT_API const char weft_must_be_built_with_memory_sanitizer_too;
WEFT_RETAINED static const char* const weft_link_check =
    &weft_must_be_built_with_memory_sanitizer_too;
#endif
#endif

#endif /* WEFT_ARCH_ATTRIBUTES_H_ */
