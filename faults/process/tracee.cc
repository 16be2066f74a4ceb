#include "faults/process/tracee.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/uio.h>

#include <cinttypes>
#include <climits>
#include <cstring>
#include <fstream>

#include "faults/descriptor.h"

namespace unplug::faults {

std::string Tracee::ProgramName() const {
  std::string name;
  std::getline(std::ifstream(folder_ + "/comm"), name);
  return name;
}

size_t Tracee::Read(uint64_t address, MutableBytes into) const {
  const iovec local{into.data(), into.size()};
  const iovec remote{std::bit_cast<void*>(address), into.size()};
  return std::max<ssize_t>(process_vm_readv(task_, &local, 1, &remote, 1, 0), 0);
}

uint64_t Tracee::ReadWord(uint64_t address) const {
  std::array<uint8_t, sizeof(uint64_t)> bytes{};
  Read(address, bytes);
  return std::bit_cast<uint64_t>(bytes);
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
  return number == AT_FDCWD ? folder_ + "/cwd" : fmt::format("{}/fd/{}", folder_, number);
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
      return fmt::format("{}{}{}", folder_, own, absolute_path.substr(prefix.size()));
  }
  return folder_ + "/root" + absolute_path;
}

Tracee::OpenFile Tracee::Describe(uint64_t descriptor) const {
  const std::string path = fmt::format("{}/fdinfo/{}", folder_, static_cast<int>(descriptor));
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 128> text{};
  OpenFile described;
  unsigned flags = 0;
  if (read(file.get(), text.data(), text.size() - 1) > 0 &&
      std::sscanf(text.data(), "pos: %" SCNu64 " flags: %o", &described.position, &flags) == 2)
    described.flags = static_cast<int>(flags);
  return described;
}

std::vector<Tracee::Mapping> Tracee::SharedMappings(const std::string& folder) const {
  std::vector<Mapping> mappings;
  std::ifstream maps(folder_ + "/maps");
  for (std::string line; std::getline(maps, line);) {
    Mapping mapping;
    std::array<char, 5> rights{};
    if (line.find(folder + '/') == std::string::npos ||
        std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %lu", &mapping.start,
                    &mapping.end, rights.data(), &mapping.offset, &mapping.inode) != 5 ||
        rights[3] != 's')
      continue;
    mappings.push_back(mapping);
  }
  return mappings;
}

}  // namespace unplug::faults
