exports_files(["prefix/bin/qemu-execve-aarch64"])
