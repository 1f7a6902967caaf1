"""Rules that make Weft's many small libraries into one shared library."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_SourcesInfo = provider("How to compile a library and those below it.", fields = ["libraries"])

def _sources_impl(target, ctx):
    attr = ctx.rule.attr
    library = struct(
        context = target[CcInfo].compilation_context,
        copts = tuple(attr.copts),
        label = target.label,
        local_defines = tuple(attr.local_defines),
        srcs = tuple([file for file in ctx.rule.files.srcs if file.extension in ["S", "cc"]]),
    )
    below = [dep[_SourcesInfo].libraries for dep in attr.deps]
    return [_SourcesInfo(libraries = depset([library], transitive = below))]

_sources = aspect(implementation = _sources_impl, attr_aspects = ["deps"])

def _is_ours(ctx, label):
    return label.repo_name == ctx.label.repo_name

def _linker_inputs(ctx):
    return ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()

def _linking_context(ctx, other_inputs = []):
    """The `linkopts` of Weft's libraries, which a user's program needs too."""
    flags = [flag for i in _linker_inputs(ctx) if _is_ours(ctx, i.owner) for flag in i.user_link_flags]
    own_input = cc_common.create_linker_input(owner = ctx.label, user_link_flags = flags)
    return cc_common.create_linking_context(linker_inputs = depset([own_input] + other_inputs))

def _recompiled_objects_impl(ctx):
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain, requested_features = ctx.features)
    objects = []
    for library in ctx.attr.library[_SourcesInfo].libraries.to_list():
        if library.srcs and _is_ours(ctx, library.label):
            _, outputs = cc_common.compile(
                name = "/".join([ctx.label.name, library.label.package, library.label.name]),
                actions = ctx.actions,
                cc_toolchain = toolchain,
                compilation_contexts = [library.context],
                disallow_nopic_outputs = True,
                feature_configuration = features,
                local_defines = list(library.local_defines) + ctx.attr.local_defines,
                srcs = list(library.srcs),
                user_compile_flags = list(library.copts),
            )
            objects += outputs.pic_objects
    others = [i for i in _linker_inputs(ctx) if not _is_ours(ctx, i.owner)]
    return [DefaultInfo(files = depset(objects)), CcInfo(linking_context = _linking_context(ctx, others))]

recompiled_objects = rule(
    doc = "In `srcs`, Weft's own sources compiled again with further defines; in `deps`, what they must be linked with.",
    implementation = _recompiled_objects_impl,
    attrs = {
        "library": attr.label(aspects = [_sources], mandatory = True, providers = [CcInfo]),
        "local_defines": attr.string_list(),
    },
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)

def _public_headers_impl(ctx):
    context = ctx.attr.library[CcInfo].compilation_context
    return [CcInfo(compilation_context = context, linking_context = _linking_context(ctx))]

public_headers = rule(
    doc = "A library's headers and linker options, without its code.",
    implementation = _public_headers_impl,
    attrs = {"library": attr.label(mandatory = True, providers = [CcInfo])},
)
