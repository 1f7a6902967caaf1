load("@weft//platforms:toolchains.bzl", "installed_toolchain")
load(":prefix.bzl", "PREFIX")

exports_files(["prefix/bin/node"])

# Each back end works with one kind of exceptions, which also decides how longjmp works.
_EXCEPTIONS = {
    "toolchain": "-fexceptions",
    "wasmfx_toolchain": "-fwasm-exceptions",
}

[
    installed_toolchain(
        name = name,
        binutils_prefix = PREFIX + "/bin/llvm-",
        compile_flags = [exceptions],
        compiler = "emscripten",
        driver = PREFIX + "/bin/emcc",
        include_directories = [PREFIX + "/lib"],
        link_flags = [
            exceptions,
            # One program file, which sees the real files and exits as a process does.
            "-sSINGLE_FILE",
            "-sNODERAWFS",
            "-sEXIT_RUNTIME",
            "-sALLOW_MEMORY_GROWTH",
            "-sSTACK_SIZE=1MB",
            # Its cookie at the end of each stack would count as use.
            "-sSTACK_OVERFLOW_CHECK=0",
        ],
        # These two come last, to overrule the -pthread of GoogleTest and Abseil.
        link_libs = ["-no-pthread"],
        target_compatible_with = ["@platforms//cpu:wasm32"],
        unfiltered_compile_flags = ["-no-pthread"],
    )
    for name, exceptions in _EXCEPTIONS.items()
]
