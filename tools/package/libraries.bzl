"""Rules that make Weft's many small libraries into the two that are installed."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_LIBRARY = {"library": attr.label(mandatory = True, providers = [CcInfo])}

def _linker_inputs(ctx):
    return ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()

def _is_ours(ctx, linker_input):
    return linker_input.owner.workspace_name == ctx.label.workspace_name

def _objects(linker_inputs):
    return [
        object
        for linker_input in linker_inputs
        for library in linker_input.libraries
        for object in library.pic_objects or library.objects
    ]

def _own_link_flags(ctx):
    """The `linkopts` of Weft's libraries, which a user's program needs too."""
    return [flag for i in _linker_inputs(ctx) if _is_ours(ctx, i) for flag in i.user_link_flags]

def _linking_context(ctx, other_inputs = []):
    flags = cc_common.create_linker_input(owner = ctx.label, user_link_flags = _own_link_flags(ctx))
    return cc_common.create_linking_context(linker_inputs = depset([flags] + other_inputs))

def _whole_library_impl(ctx):
    inputs = _linker_inputs(ctx)
    return [
        DefaultInfo(files = depset(_objects([i for i in inputs if _is_ours(ctx, i)]))),
        CcInfo(linking_context = _linking_context(ctx, [i for i in inputs if not _is_ours(ctx, i)])),
    ]

whole_library = rule(
    doc = "In `srcs`, every object of Weft's own; in `deps`, what they must be linked with.",
    implementation = _whole_library_impl,
    attrs = _LIBRARY,
)

def _public_headers_impl(ctx):
    context = ctx.attr.library[CcInfo].compilation_context
    public = [h for h in context.headers.to_list() if "/weft/" in h.path.partition("/_virtual_includes/")[2]]
    return [
        DefaultInfo(files = depset(public)),
        CcInfo(compilation_context = context, linking_context = _linking_context(ctx)),
    ]

public_headers = rule(
    doc = "The headers included as weft/..., and the linker options, without the code.",
    implementation = _public_headers_impl,
    attrs = _LIBRARY,
)

def _static_library_impl(ctx):
    toolchain = find_cc_toolchain(ctx)
    objects = _objects(_linker_inputs(ctx))
    arguments = ctx.actions.args()
    arguments.add_all([toolchain.ar_executable, toolchain.nm_executable, toolchain.objcopy_executable, toolchain.objdump_executable])
    arguments.add(ctx.outputs.out)
    arguments.add_all(objects)
    ctx.actions.run(
        executable = ctx.file._archiver,
        arguments = [arguments],
        inputs = depset(objects, transitive = [toolchain.all_files]),
        outputs = [ctx.outputs.out],
        mnemonic = "WeftArchive",
        use_default_shell_env = True,
    )

static_library = rule(
    doc = "One archive of Weft and a renamed Abseil.",
    implementation = _static_library_impl,
    attrs = _LIBRARY | {
        "out": attr.output(mandatory = True),
        "_archiver": attr.label(allow_single_file = True, default = "archive.sh"),
    },
    toolchains = use_cc_toolchain(),
)

def _system_libraries_impl(ctx):
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    flags = [flag for i in _linker_inputs(ctx) for flag in i.user_link_flags] + ctx.fragments.cpp.linkopts
    flags += cc_common.get_memory_inefficient_command_line(
        action_name = "c++-link-executable",
        feature_configuration = features,
        variables = cc_common.create_link_variables(cc_toolchain = toolchain, feature_configuration = features),
    )
    libraries = {flag: None for flag in flags if flag.startswith("-l") or flag == "-pthread"}
    options = {flag: None for flag in _own_link_flags(ctx) if flag not in libraries}
    return [platform_common.TemplateVariableInfo({
        "LINK_OPTIONS": " ".join(options),
        "SYSTEM_LIBRARIES": " ".join(libraries),
    })]

system_libraries = rule(
    doc = "Defines $(LINK_OPTIONS) for any program, and $(SYSTEM_LIBRARIES) to follow the static library.",
    implementation = _system_libraries_impl,
    attrs = _LIBRARY,
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)
