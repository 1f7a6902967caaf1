/* Compiler attributes that every layer uses. Valid as C and as C++. */

#ifndef WEFT_ARCH_ATTRIBUTES_H_
#define WEFT_ARCH_ATTRIBUTES_H_

/* Marks what the shared library exports. */
#ifdef _WIN32
#define WEFT_API
#define WEFT_LOCAL
#else
#define WEFT_API __attribute__((visibility("default")))
#define WEFT_LOCAL __attribute__((visibility("hidden")))
#endif

/* The calling convention of guest code: System V on every x86-64 host. */
#ifdef _WIN64
#define WEFT_SCE_ABI __attribute__((sysv_abi))
#else
#define WEFT_SCE_ABI
#endif

#define WEFT_ALWAYS_INLINE inline __attribute__((always_inline))

/* A function whose body callers may assume nothing about, even under LTO. Its
 * thread-local reads are therefore made on the thread that calls it. Clang has
 * no such attribute: there the body must also hold a volatile asm statement or
 * another side effect. */
#if __has_attribute(noipa)
#define WEFT_OPAQUE __attribute__((noipa))
#else
#define WEFT_OPAQUE __attribute__((noinline))
#endif

/* The assembler's name for a C symbol, given as a string. */
#define WEFT_SYMBOL(name) WEFT_EXPANDED_STRING(__USER_LABEL_PREFIX__) name
#define WEFT_EXPANDED_STRING(text) WEFT_STRING(text)
#define WEFT_STRING(text) #text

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
__attribute__((used, retain)) static const char* const weft_link_check =
    &weft_must_be_built_with_memory_sanitizer_too;
#endif
#endif

#endif /* WEFT_ARCH_ATTRIBUTES_H_ */
