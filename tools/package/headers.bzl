"""The public headers. Listing one here puts its library into @weft and every installed form."""

# weft/NAME.h, which also becomes the target @weft//:NAME, and its library.
HEADERS = {
    "context": "//runtime/context",
    "coroutine": "//runtime/fiber",
    "fiber": "//runtime/fiber",
    "fiber_local": "//runtime/fiber",
    "generator": "//runtime/fiber",
    "guest": "//runtime/guest",
    "inspect": "//runtime/fiber",
    "sce_fiber": "//runtime/guest",
    "stack": "//runtime/stack",
    "weft": "//runtime/c",
}

# Those that are plain C.
C_HEADERS = ["sce_fiber", "weft"]

def target_name(header):
    """The top-level target for a header. `weft` itself is the whole library."""
    return "c" if header == "weft" else header
