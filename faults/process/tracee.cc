#include "faults/process/tracee.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>
#include <cinttypes>
#include <climits>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <thread>
#include <utility>

#include "faults/system/descriptor.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {

std::string Tracee::ProgramName() const {
  std::string name;
  std::getline(std::ifstream(dir_ + "/comm"), name);
  return name;
}

std::string Tracee::StatFields() const {
  std::string line;
  std::getline(std::ifstream(dir_ + "/stat"), line, '\0');
  // The name may hold anything.
  const size_t name_end = line.rfind(") ");
  return name_end == std::string::npos ? "X 0" : line.substr(name_end + 2);
}

pid_t Tracee::Parent() const { return std::atoi(StatFields().substr(1).c_str()); }

Tracee::Activity Tracee::activity() const {
  const char state = StatFields()[0];
  if (state != 'S') return state == 'R' || state == 'D' ? Activity::kBusy : Activity::kBlocked;
  int64_t call = -1;
  std::array<uint64_t, 4> arguments{};
  std::ifstream(dir_ + "/syscall") >> call >> std::hex >> arguments[0] >> arguments[1] >>
      arguments[2] >> arguments[3];
  // Any other call may have a time limit.
  const bool has_no_limit = (call == SYS_futex && arguments[3] == 0) || call == SYS_wait4 ||
                            call == SYS_waitid || call == SYS_read || call == SYS_recvfrom ||
                            call == SYS_accept4 || call == SYS_flock || call == SYS_rt_sigsuspend;
  return has_no_limit ? Activity::kBlocked : Activity::kAsleep;
}

bool Tracee::WaitsForChild() const {
  // A parent that has just started its child may need a moment to get there.
  constexpr int kLooks = 10;
  std::string call;
  for (int look = 0; look < kLooks; ++look) {
    std::ifstream(dir_ + "/syscall") >> call;
    if (call != "running") break;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return call == std::to_string(SYS_wait4) || call == std::to_string(SYS_waitid);
}

std::vector<std::pair<FileId, std::string>> Tracee::FilesOpenForWriting() const {
  std::vector<std::pair<FileId, std::string>> files;
  std::error_code error;
  for (std::filesystem::directory_iterator link(dir_ + "/fd", error), end; link != end;
       link.increment(error)) {
    // The link's own mode tells how the file was opened.
    struct stat status{};
    if (lstat(link->path().c_str(), &status) == 0 && (status.st_mode & S_IWUSR) != 0 &&
        stat(link->path().c_str(), &status) == 0 && S_ISREG(status.st_mode))
      files.emplace_back(IdOf(status), ReadLink(link->path()).value_or(""));
  }
  return files;
}

bool Tracee::HasOpenForWriting(const std::string& dir) const {
  return std::ranges::any_of(FilesOpenForWriting(),
                             [&](const auto& file) { return file.second.starts_with(dir + '/'); });
}

bool Tracee::CanSync(const Mapping& mapping) const {
  // The link's own mode tells how the file was opened.
  struct stat link{};
  const std::string path = fmt::format("{}/map_files/{:x}-{:x}", dir_, mapping.start, mapping.end);
  return lstat(path.c_str(), &link) == 0 && (link.st_mode & S_IWUSR) != 0;
}

std::string Tracee::PathInRoot(uint64_t descriptor, uint64_t address) const {
  const Descriptor root(open(PathOfDescriptor(descriptor).c_str(), O_PATH | O_CLOEXEC));
  const auto resolve = [&](const std::string& path) {
    const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    const Descriptor found(
        static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof(how))));
    return ReadLink(found.path());
  };
  const std::string path = ReadString(address);
  if (const std::optional<std::string> existing = resolve(path)) return Translate(*existing);
  const size_t name = path.rfind('/') + 1;
  const std::optional<std::string> parent = resolve(path.substr(0, name) + '.');
  return parent ? Translate(*parent + '/' + path.substr(name)) : "";
}

size_t Tracee::Read(uint64_t address, MutableBytes into) const {
  const iovec local{into.data(), into.size()};
  const iovec remote{std::bit_cast<void*>(address), into.size()};
  return std::max<ssize_t>(process_vm_readv(task_, &local, 1, &remote, 1, 0), 0);
}

void Tracee::Write(uint64_t address, Bytes bytes) const {
  const iovec local{const_cast<uint8_t*>(bytes.data()), bytes.size()};
  const iovec remote{std::bit_cast<void*>(address), bytes.size()};
  process_vm_writev(task_, &local, 1, &remote, 1, 0);
}

std::vector<uint64_t> Tracee::StatusNumbers(std::string_view key, int base) const {
  std::vector<uint64_t> numbers;
  std::ifstream status(dir_ + "/status");
  for (std::string word; numbers.empty() && std::getline(status, word, ':');) {
    std::string rest;
    std::getline(status, rest);
    if (word != key) continue;
    std::istringstream words(rest);
    for (uint64_t number = 0; words >> std::setbase(base) >> number;) numbers.push_back(number);
  }
  return numbers;
}

pid_t Tracee::Process() const {
  const std::vector<uint64_t> numbers = StatusNumbers("Tgid");
  return numbers.empty() ? task_ : static_cast<pid_t>(numbers[0]);
}

std::string Tracee::ReadString(uint64_t address) const {
  std::string text;
  // No piece crosses a page, since the next may not be mapped.
  for (std::array<uint8_t, 256> piece{}; text.size() < PATH_MAX;) {
    const uint64_t at = address + text.size();
    const size_t size = Read(at, std::span(piece).first(piece.size() - at % piece.size()));
    const size_t length = strnlen(reinterpret_cast<const char*>(piece.data()), size);
    text.append(piece.begin(), piece.begin() + length);
    if (size == 0 || length < size) break;
  }
  return text;
}

std::string Tracee::PathOfDescriptor(uint64_t descriptor) const {
  const auto number = static_cast<int>(descriptor);
  return number == AT_FDCWD ? dir_ + "/cwd" : fmt::format("{}/fd/{}", dir_, number);
}

std::string Tracee::PathAt(uint64_t descriptor, uint64_t address) const {
  const std::string path = ReadString(address);
  if (path.starts_with('/')) return Translate(path);
  return path.empty() ? PathOfDescriptor(descriptor) : PathOfDescriptor(descriptor) + '/' + path;
}

std::string Tracee::Translate(const std::string& absolute_path) const {
  // These mean whoever looks at them.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kOwn = {
      {{"/proc/self/", "/"},
       {"/proc/thread-self/", "/"},
       {"/dev/fd/", "/fd/"},
       {"/dev/stdin", "/fd/0"},
       {"/dev/stdout", "/fd/1"},
       {"/dev/stderr", "/fd/2"}}};
  for (const auto& [prefix, own] : kOwn) {
    if (absolute_path.starts_with(prefix))
      return fmt::format("{}{}{}", dir_, own, absolute_path.substr(prefix.size()));
  }
  return dir_ + "/root" + absolute_path;
}

std::string Tracee::PastOwnSymlinks(std::string path) const {
  // The first part after our directory is the kernel's own link.
  size_t end = path.find('/', dir_.size() + 1);
  while (end != std::string::npos && (end = path.find('/', end + 1)) != std::string::npos) {
    const std::optional<std::string> target = ReadLink(path.substr(0, end));
    if (!target || !target->starts_with("/proc/self/")) continue;
    const std::string own = Translate(*target);
    path.replace(0, std::exchange(end, own.size()), own);
  }
  return path;
}

Descriptor Tracee::OpenDescription(uint64_t descriptor) const {
  const std::string path = fmt::format("{}/fdinfo/{}", dir_, static_cast<int>(descriptor));
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

Tracee::OpenFile Tracee::Describe(const Descriptor& description) {
  std::array<char, 128> text{};
  OpenFile described;
  unsigned flags = 0;
  if (pread(description.get(), text.data(), text.size() - 1, 0) > 0 &&
      std::sscanf(text.data(), "pos: %" SCNu64 " flags: %o", &described.position, &flags) == 2)
    described.flags = static_cast<int>(flags);
  return described;
}

std::vector<Tracee::Mapping> Tracee::SharedMappings(const std::string& dir) const {
  std::vector<Mapping> mappings = Mappings(dir);
  std::erase_if(mappings, [](const Mapping& mapping) { return !mapping.is_shared; });
  return mappings;
}

std::vector<Tracee::Mapping> Tracee::Mappings(const std::string& dir) const {
  std::vector<Mapping> mappings;
  std::ifstream maps(dir_ + "/maps");
  for (std::string line; std::getline(maps, line);) {
    Mapping mapping;
    std::array<char, 5> rights{};
    std::array<unsigned, 2> device{};
    if (line.find(dir + '/') == std::string::npos ||
        std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %lu",
                    &mapping.start, &mapping.end, rights.data(), &mapping.offset, device.data(),
                    &device[1], &mapping.inode) != 7)
      continue;
    mapping.device = makedev(device[0], device[1]);
    mapping.is_shared = rights[3] == 's';
    mapping.writable = rights[1] == 'w';
    mapping.path = line.substr(line.find('/'));
    mappings.push_back(std::move(mapping));
  }
  return mappings;
}

}  // namespace unplug::faults
