"""The public headers. Listing one here puts its library into @weft and every installed form."""

# weft/NAME.h, which also becomes the target @weft//:NAME, and its library.
HEADERS = {
    "address": "//runtime/io",
    "await": "//runtime/await",
    "blocking": "//runtime/sched",
    "c_inspect": "//runtime/c:inspect",
    "c_scheduler": "//runtime/c:scheduler",
    "channel": "//runtime/sync",
    "context": "//runtime/context",
    "coroutine": "//runtime/fiber",
    "fiber": "//runtime/fiber",
    "fiber_local": "//runtime/fiber",
    "file": "//runtime/io",
    "generator": "//runtime/fiber",
    "guest": "//runtime/guest",
    "guest_machine": "//runtime/guest",
    "guest_state": "//runtime/guest",
    "inspect": "//runtime/inspect",
    "io": "//runtime/io",
    "io_handle": "//runtime/io",
    "io_result": "//runtime/io",
    "net": "//runtime/io",
    "parallel": "//runtime/sched",
    "promise": "//runtime/sync",
    "sce_fiber": "//runtime/guest",
    "sce_machine": "//runtime/guest",
    "scheduler": "//runtime/sched",
    "select": "//runtime/await:select",
    "stack": "//runtime/stack",
    "stack_bounds": "//runtime/fiber",
    "sync": "//runtime/sync",
    "task": "//runtime/sched",
    "task_group": "//runtime/sched",
    "wait_limit": "//runtime/wait",
    "weft": "//runtime/c",
}

# The same for those that need another library's headers, which the program brings.
ADAPTERS = {
    "asio": "//runtime/adapters:asio_adapter",
    "boost_context": "//runtime/adapters:boost_context_adapter",
}

# Those that are plain C.
C_HEADERS = ["c_inspect", "c_scheduler", "sce_fiber", "sce_machine", "weft"]

# Those that exist only on Linux.
_LINUX_HEADERS = ["address", "file", "io", "io_handle", "io_result", "net"]

PORTABLE_HEADERS = [header for header in HEADERS if header not in _LINUX_HEADERS]

def libraries_of(headers):
    """The libraries that hold the named headers, each once."""
    return {HEADERS[header]: None for header in headers}.keys()

def target_name(header):
    """The top-level target for a header. `weft` itself is the whole library."""
    return "c" if header == "weft" else header
