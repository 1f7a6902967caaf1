exports_files(["prefix/bin/node"])
