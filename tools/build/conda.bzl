"""conda-forge packages as a repository, installed when a build first needs them.

Declare one in MODULE.bazel, where `conda_repository` is a development dependency.
"""

def _conda_repository_impl(ctx):
    installer = ctx.path(ctx.attr.installer)

    # An installer may use the files beside it, so a change to any of them installs again.
    ctx.watch_tree(installer.dirname)
    result = ctx.execute([installer] + ctx.attr.packages, timeout = 1800)
    if result.return_code != 0:
        fail(result.stderr)
    prefix = result.stdout.strip()
    ctx.symlink(prefix, "prefix")
    ctx.file("prefix.bzl", "PREFIX = %r\n" % prefix)
    ctx.file("BUILD.bazel", ctx.read(ctx.attr.build_file) if ctx.attr.build_file else "")

conda_repository = repository_rule(
    doc = "Holds the link `prefix` to the installation, and `prefix.bzl` with its absolute path as PREFIX.",
    implementation = _conda_repository_impl,
    attrs = {
        "build_file": attr.label(doc = "The repository's BUILD file, if it has targets."),
        "installer": attr.label(doc = "Installs the packages, and prints their prefix.", default = "//tools/setup:conda.sh"),
        "packages": attr.string_list(doc = "Each as NAME=VERSION.", mandatory = True),
    },
    environ = ["WEFT_CACHE", "XDG_CACHE_HOME"],
    # Fetched anew by each server, so a deleted cache is installed again.
    local = True,
)
