"""Values for `target_compatible_with`. Combine them with `+`."""

# fork(), POSIX signals and death tests. Lacking on //platforms:no_fork.
NEEDS_FORK = [Label("//platforms:has_fork")]

# std::thread. Lacking on //platforms:no_threads.
NEEDS_THREADS = [Label("//platforms:has_threads")]

# Neither Windows nor WebAssembly.
NEEDS_POSIX = select({
    Label("@platforms//cpu:wasm32"): [Label("@platforms//:incompatible")],
    Label("@platforms//os:windows"): [Label("@platforms//:incompatible")],
    "//conditions:default": [],
})

# /proc and Linux's own system calls.
NEEDS_LINUX = [Label("@platforms//os:linux")]

# The build machine itself, with its libraries and programs and no emulator.
# Lacking on //platforms:emulated, which every cross platform names.
NEEDS_NATIVE = [Label("//platforms:not_emulated")]

# throw, catch and RTTI. Lacking on //platforms:no_exceptions.
NEEDS_EXCEPTIONS = [Label("//platforms:has_exceptions")]

# Lacking on //platforms:address_sanitizer, :memory_sanitizer and :thread_sanitizer.
NOT_SANITIZED = [Label("//platforms:not_sanitized")]
