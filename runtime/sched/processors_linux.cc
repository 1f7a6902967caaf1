// The formats are those of cgroups(7) and proc_pid_mountinfo(5).

#include "runtime/sched/processors_linux.h"

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "runtime/sched/os.h"

namespace weft::internal::os {
namespace {

// Empty if the file cannot be read. std::ifstream would not set close-on-exec.
std::string ReadFile(const std::string& path) {
  std::string text;
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (!file) return text;
  char block[1024];
  while (!std::feof(file) && !std::ferror(file)) {
    text.append(block, std::fread(block, 1, sizeof block, file));
  }
  std::fclose(file);
  return text;
}

// Removes and gives what comes before the next `separator`.
std::string_view NextField(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

bool ListsCpu(std::string_view names) {
  while (!names.empty()) {
    if (NextField(names, ',') == "cpu") return true;
  }
  return false;
}

// Zero for what is no number, such as the "max" and "-1" that mean no quota.
std::uint64_t Number(std::string_view text, int base = 10) {
  std::uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return number;
}

// mountinfo writes a space in a path as \040, and so on.
std::string Unescape(std::string_view path) {
  std::string plain(NextField(path, '\\'));
  while (path.size() >= 3) {
    plain += static_cast<char>(Number(path.substr(0, 3), 8));
    path.remove_prefix(3);
    plain += NextField(path, '\\');
  }
  return plain;
}

enum class Version { kOne, kTwo };

// The process's group in the hierarchy that can hold its quota. Each line of
// `groups` reads ID:CONTROLLERS:PATH, and version 2 names no controllers.
std::optional<std::string_view> FindGroup(std::string_view groups,
                                          Version version) {
  while (!groups.empty()) {
    std::string_view line = NextField(groups, '\n');
    NextField(line, ':');
    const std::string_view controllers = NextField(line, ':');
    if (version == Version::kTwo ? controllers.empty()
                                 : ListsCpu(controllers)) {
      return line;
    }
  }
  return std::nullopt;
}

std::size_t QuotaIn(const std::string& folder, Version version) {
  const std::string text = version == Version::kTwo
                               ? ReadFile(folder + "/cpu.max")
                               : ReadFile(folder + "/cpu.cfs_quota_us") + ' ' +
                                     ReadFile(folder + "/cpu.cfs_period_us");
  std::string_view rest = text;
  const std::uint64_t quota = Number(NextField(rest, ' '));
  const std::uint64_t period = Number(rest);
  return quota && period ? (quota - 1) / period + 1 : kNoQuota;
}

// `mount` is a line of mountinfo:
//   ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS
std::size_t QuotaUnder(std::string_view mount, std::string_view groups) {
  std::vector<std::string_view> fields;
  while (!mount.empty()) fields.push_back(NextField(mount, ' '));
  if (fields.size() < 10) return kNoQuota;
  const std::string_view type = fields[fields.size() - 3];
  if (type != "cgroup2" && (type != "cgroup" || !ListsCpu(fields.back()))) {
    return kNoQuota;
  }
  const Version version = type == "cgroup2" ? Version::kTwo : Version::kOne;
  const std::optional<std::string_view> group = FindGroup(groups, version);
  if (!group) return kNoQuota;

  // A container often mounts only the part of the hierarchy that it lives in.
  std::string root = Unescape(fields[3]);
  if (root != "/") root += '/';
  const std::string path = std::string(*group) + '/';
  if (!path.starts_with(root)) return kNoQuota;
  std::string_view below = std::string_view(path).substr(root.size());
  if (below.starts_with("../")) return kNoQuota;  // Outside its namespace.

  std::string folder = Unescape(fields[4]);
  std::size_t least = QuotaIn(folder, version);
  while (below.size() > 1) {
    folder.append("/").append(NextField(below, '/'));
    least = std::min(least, QuotaIn(folder, version));
  }
  return least;
}

std::size_t ProcessorsInAffinityMask() {
  // The kernel refuses a mask that is smaller than its own. This one has room
  // for 16,384 processors.
  cpu_set_t mask[16] = {};
  return sched_getaffinity(0, sizeof mask, mask) == 0
             ? CPU_COUNT_S(sizeof mask, mask)
             : std::thread::hardware_concurrency();
}

}  // namespace

std::size_t CgroupQuota(const std::string& proc) {
  const std::string groups = ReadFile(proc + "/cgroup");
  const std::string mounts = ReadFile(proc + "/mountinfo");
  std::size_t least = kNoQuota;
  for (std::string_view rest = mounts; !rest.empty();) {
    least = std::min(least, QuotaUnder(NextField(rest, '\n'), groups));
  }
  return least;
}

std::size_t UsableProcessors() {
  return std::min(ProcessorsInAffinityMask(), CgroupQuota("/proc/self"));
}

}  // namespace weft::internal::os
