"""The files of an installation, laid out as they are installed."""

def _destinations(target, destination):
    files = target.files.to_list()
    if not destination.endswith("/"):
        return {path: files[0] for path in destination.split(" ")}
    package = target.label.package + "/"
    return {destination + f.short_path.rpartition(package)[2]: f for f in files}

def _install_tree_impl(ctx):
    links = {
        "include/" + header.path.partition("/_virtual_includes/")[2].partition("/")[2]: header
        for header in ctx.files.headers
    }
    for target, destination in ctx.attr.files.items():
        links.update(_destinations(target, destination))
    outputs = []
    for path, file in links.items():
        outputs.append(ctx.actions.declare_file(ctx.label.name + "/" + path))
        ctx.actions.symlink(output = outputs[-1], target_file = file)

    values = {"@%s@" % key: ctx.expand_make_variables(key, value, {}) for key, value in ctx.attr.values.items()}
    for target, path in ctx.attr.templates.items():
        outputs.append(ctx.actions.declare_file(ctx.label.name + "/" + path))
        ctx.actions.expand_template(template = target.files.to_list()[0], output = outputs[-1], substitutions = values)
    return [DefaultInfo(files = depset(outputs))]

install_tree = rule(
    doc = "A folder with the target's name.",
    implementation = _install_tree_impl,
    attrs = {
        "files": attr.label_keyed_string_dict(
            doc = "For each target, a folder (ending in /) for its files, or the paths of its one file.",
            allow_files = True,
        ),
        "headers": attr.label(doc = "A public_headers target."),
        "templates": attr.label_keyed_string_dict(doc = "The path for each template.", allow_files = True),
        "values": attr.string_dict(doc = "What replaces each @KEY@ in the templates."),
    },
)
