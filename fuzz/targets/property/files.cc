#include "unplug/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "fuzz/targets/property/fixture.h"
#include "fuzz/targets/property/simulation.h"
#include "unplug/tasks.h"

namespace unplug {
namespace {

using Outcome = faults::Disk::Result;

// As the disk takes it: no leading or trailing slash, no dots, and "." for the root.
std::string Normal(std::string_view path) {
  const auto is_plain = [](char c) { return c != '/' && c != '.'; };
  if (!path.empty() && is_plain(path[0]) && path.find('/') == std::string_view::npos)
    return std::string(path);
  std::string normal = (std::filesystem::path("/") / path).lexically_normal().relative_path();
  if (normal.ends_with('/')) normal.pop_back();
  return normal.empty() && !path.empty() ? "." : normal;
}

[[noreturn]] void Refuse(const char* action, std::string_view path, int error) {
  throw std::system_error(error, std::generic_category(),
                          fmt::format("could not {} \"{}\"", action, path));
}

// Repeats the call while it is interrupted. Returns a result of -`tolerated`, and throws on others.
template <typename Call>
Outcome Perform(const char* action, std::string_view path, Where where, const Call& call,
                int tolerated = 0) {
  Simulation& simulation = Simulation::Current();
  if (path.empty()) Refuse(action, path, ENOENT);
  simulation.scheduler().At(where);
  Outcome outcome = -EINTR;
  while (outcome == -EINTR) outcome = call(simulation.disk());
  if (outcome < 0 && outcome != -tolerated) Refuse(action, path, static_cast<int>(-outcome));
  return outcome;
}

// Nothing if there is no such name.
std::optional<bool> IsDirectory(const faults::Disk& disk, const std::string& path) {
  const std::optional<faults::Inode> inode = disk.cache().Resolve(path);
  return inode ? std::optional(disk.cache().Get(*inode).is_directory) : std::nullopt;
}

// The same in any checkout.
std::string SiteOf(Where where) {
  const std::string_view file = where.file_name();
  return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), where.line());
}

}  // namespace

// A File, in the simulation that opened it.
class OpenFile {
 public:
  static File Open(std::string_view any_path, bool create, Where where) {
    const std::string path = Normal(any_path);
    faults::Inode inode{};
    Perform("open", path, where, [&](faults::Disk& disk) {
      const Outcome outcome = disk.Open(path, create, inode);
      return outcome == 0 && disk.cache().Get(inode).is_directory ? -EISDIR : outcome;
    });
    return {path, static_cast<uint32_t>(inode), Simulation::Current().number()};
  }

  // `end` is where the call would leave the file's end at least.
  template <typename Call>
  static Outcome Use(const File& file, const char* action, uint64_t end, Where where,
                     const Call& call, int tolerated = 0) {
    if (file.simulation_ != Simulation::Current().number())
      throw std::logic_error(fmt::format("\"{}\" was opened before the last crash", file.path_));
    if (end > File::kMaxBytes) Refuse(action, file.path_, EFBIG);
    return Perform(
        action, file.path_, where,
        [&](faults::Disk& disk) { return call(disk, faults::Inode{file.inode_}); }, tolerated);
  }
};

File File::Open(std::string_view path, Where where) { return OpenFile::Open(path, false, where); }

File File::OpenOrCreate(std::string_view path, Where where) {
  return OpenFile::Open(path, true, where);
}

size_t File::Read(uint64_t offset, std::span<char> into, Where where) const {
  size_t done = 0;
  for (bool more = true; more && done < into.size();) {
    OpenFile::Use(*this, "read", 0, where, [&](faults::Disk& disk, faults::Inode inode) {
      const Outcome count = disk.Read(
          inode, offset + done, {reinterpret_cast<uint8_t*>(&into[done]), into.size() - done});
      if (count < 0) return count;
      done += count;
      more = offset + done < disk.cache().Get(inode).content.length();
      return count;
    });
  }
  return done;
}

std::string File::ReadAll(Where where) const {
  std::string bytes(Size(where), '\0');
  bytes.resize(Read(0, bytes, where));
  return bytes;
}

uint64_t File::Size(Where where) const {
  return OpenFile::Use(*this, "measure", 0, where,
                       [](faults::Disk& disk, faults::Inode inode) { return disk.Size(inode); });
}

void File::Write(uint64_t offset, std::string_view data, Where where) const {
  while (!data.empty()) {
    const auto write = [&](faults::Disk& disk, faults::Inode inode) {
      return disk.Write(inode, offset,
                        {reinterpret_cast<const uint8_t*>(data.data()), data.size()});
    };
    const Outcome count =
        OpenFile::Use(*this, "write", std::max(offset, offset + data.size()), where, write);
    offset += count;
    data.remove_prefix(count);
  }
}

void File::Append(std::string_view data, Where where) const {
  struct AppendLocks : std::map<uint32_t, Mutex> {};
  const std::scoped_lock lock(Fixture<AppendLocks>()[inode_]);
  Write(Size(where), data, where);
}

void File::Truncate(uint64_t length, Where where) const {
  OpenFile::Use(*this, "truncate", length, where, [&](faults::Disk& disk, faults::Inode inode) {
    return disk.Truncate(inode, length);
  });
}

void File::Allocate(uint64_t offset, uint64_t length, Where where) const {
  OpenFile::Use(*this, "allocate", std::max({offset, length, offset + length}), where,
                [&](faults::Disk& disk, faults::Inode inode) {
                  return disk.Allocate(inode, offset, length);
                });
}

void File::Sync(Where where) const {
  OpenFile::Use(*this, "sync", 0, where, [&](faults::Disk& disk, faults::Inode inode) {
    return disk.Sync(inode, SiteOf(where));
  });
}

bool Exists(std::string_view path, Where where) {
  Simulation& simulation = Simulation::Current();
  simulation.scheduler().At(where);
  simulation.scheduler().Step();
  return !path.empty() && simulation.disk().cache().Resolve(Normal(path));
}

bool MakeDirectory(std::string_view any_path, Where where) {
  const std::string path = Normal(any_path);
  if (std::ranges::count(path, '/') + 1 >= faults::kMaxDepth) Refuse("make", path, ENAMETOOLONG);
  const auto make = [&](faults::Disk& disk) { return disk.MakeDirectory(path); };
  if (Perform("make", path, where, make, EEXIST) == 0) return true;
  if (IsDirectory(Simulation::Current().disk(), path) == false) Refuse("make", path, EEXIST);
  return false;
}

std::vector<std::string> List(std::string_view directory, Where where) {
  const std::string path = Normal(directory);
  std::vector<std::string> names;
  Perform("list", path, where, [&](faults::Disk& disk) { return disk.List(path, names); });
  return names;
}

void Rename(std::string_view any_from, std::string_view any_to, Where where) {
  const std::string from = Normal(any_from);
  const std::string to = Normal(any_to);
  Perform("rename", from, where, [&](faults::Disk& disk) -> Outcome {
    if (from == "." || to == ".") return -EBUSY;
    const std::optional<bool> moves_directory = IsDirectory(disk, from);
    const std::optional<bool> replaces_directory = IsDirectory(disk, to);
    if (moves_directory == true && to.starts_with(from + "/")) return -EINVAL;
    if (moves_directory && replaces_directory && moves_directory != replaces_directory)
      return *moves_directory ? -ENOTDIR : -EISDIR;
    return disk.Rename(from, to);
  });
}

void Link(std::string_view any_from, std::string_view to, Where where) {
  const std::string from = Normal(any_from);
  Perform("link", from, where, [&](faults::Disk& disk) {
    return IsDirectory(disk, from) == true ? -EPERM : disk.Link(from, Normal(to));
  });
}

void Remove(std::string_view any_path, Where where) {
  const std::string path = Normal(any_path);
  Perform("remove", path, where,
          [&](faults::Disk& disk) { return path == "." ? -EBUSY : disk.Remove(path); });
}

void SyncDirectory(std::string_view any_path, Where where) {
  const std::string path = Normal(any_path);
  Perform("sync", path, where, [&](faults::Disk& disk) -> Outcome {
    const std::optional<faults::Inode> inode = disk.cache().Resolve(path);
    if (!inode) return -ENOENT;
    return disk.cache().Get(*inode).is_directory ? disk.Sync(*inode, SiteOf(where)) : -ENOTDIR;
  });
}

}  // namespace unplug
