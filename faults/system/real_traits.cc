#include "faults/system/real_traits.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>
#include <chrono>
#include <cstring>

namespace unplug::faults {
namespace {

// Returns the extended attributes of the path, without those that we may not read.
Attributes ReadAttributes(const std::string& path, bool follows) {
  const auto list = follows ? listxattr : llistxattr;
  const auto get = follows ? getxattr : lgetxattr;
  Attributes attributes;
  if (list(path.c_str(), nullptr, 0) <= 0) return attributes;
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  const ssize_t size = list(path.c_str(), names.data(), names.size());
  for (ssize_t at = 0; at < size; at += static_cast<ssize_t>(std::strlen(&names[at])) + 1) {
    if (const ssize_t length = get(path.c_str(), &names[at], value.data(), value.size());
        length >= 0)
      attributes[&names[at]] = value.substr(0, length);
  }
  return attributes;
}

Traits TraitsOf(const struct stat& status, Attributes attributes) {
  return {.is_directory = S_ISDIR(status.st_mode),
          .access = AccessOf(status),
          .attributes = std::move(attributes),
          .modified = ModificationTime{ModificationTimeOf(status)}};
}

// Changes the attributes from `was` to `wanted`. Those outside "user." take rights that we may
// lack, so a failure to set one of them is no error.
void WriteAttributes(const std::string& path, const Attributes& was, const Attributes& wanted) {
  for (const auto& [name, value] : was) {
    if (!wanted.contains(name)) lremovexattr(path.c_str(), name.c_str());
  }
  for (const auto& [name, value] : wanted) {
    if (lsetxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0) != 0 &&
        name.starts_with("user."))
      ThrowErrno("give a file of a crash state the attribute", name);
  }
}

}  // namespace

struct stat StatusOfOpen(int file) {
  struct stat status{};
  Checked(fstat(file, &status), "look at a file");
  return status;
}

std::string PathBelow(int directory, const std::string& name) {
  return fmt::format("/proc/self/fd/{}/{}", directory, name);
}

int64_t ModificationTimeOf(const struct stat& status) {
  // 64 bits of nanoseconds reach about 292 years to either side of 1970.
  constexpr int64_t kMaxSeconds = INT64_MAX / std::nano::den - 1;
  return std::clamp<int64_t>(status.st_mtim.tv_sec, -kMaxSeconds, kMaxSeconds) * std::nano::den +
         status.st_mtim.tv_nsec;
}

timespec ToTimespec(int64_t nanoseconds) {
  const std::chrono::nanoseconds time(nanoseconds);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {seconds.count(), (time - seconds).count()};
}

std::optional<Traits> ReadTraits(int directory, const std::string& name, struct stat& status) {
  if (fstatat(directory, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  Traits traits = TraitsOf(status, ReadAttributes(PathBelow(directory, name), false));
  if (S_ISLNK(status.st_mode)) {
    std::array<char, PATH_MAX> target{};
    traits.link_target.assign(
        target.data(),
        Checked(readlinkat(directory, name.c_str(), target.data(), target.size()), "read", name));
  }
  return traits.is_file() && !S_ISREG(status.st_mode) ? std::nullopt : std::optional(traits);
}

Traits ReadTraits(int node) {
  const struct stat status = StatusOfOpen(node);
  return TraitsOf(status, ReadAttributes(fmt::format("/proc/self/fd/{}", node), true));
}

void WriteTraits(int directory, const std::string& name, const Traits& was, const Traits& wanted) {
  if (const std::optional<Access>& access = wanted.access) {
    // Only root can give a file away, and nobody else needs to.
    if (access->owner != geteuid() || access->group != getegid() || geteuid() == 0)
      std::ignore =
          fchownat(directory, name.c_str(), access->owner, access->group, AT_SYMLINK_NOFOLLOW);
    if (!was.attributes.empty() || !wanted.attributes.empty()) {
      if (!wanted.is_symlink()) fchmodat(directory, name.c_str(), S_IRWXU, 0);
      WriteAttributes(PathBelow(directory, name), was.attributes, wanted.attributes);
    }
  }
  if (wanted.modified) {
    const std::array times = {timespec{0, UTIME_OMIT}, ToTimespec(wanted.modified->nanoseconds)};
    Checked(utimensat(directory, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW),
            "set the time of", name);
  }
  if (wanted.access && !wanted.is_symlink())
    Checked(fchmodat(directory, name.c_str(), wanted.access->mode, 0), "set the mode of", name);
}

void ClearAttributes(const Descriptor& directory) {
  Attributes left = ReadAttributes(directory.path(), true);
  std::erase_if(left,
                [](const auto& attribute) { return attribute.first.starts_with("security."); });
  WriteAttributes(PathBelow(directory.get(), "."), left, {});
}

}  // namespace unplug::faults
