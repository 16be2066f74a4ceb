#include "faults/system/real_blocks.h"

#include <sys/uio.h>

#include <algorithm>

#include "faults/system/descriptor.h"

namespace unplug::faults {
namespace {

constexpr uint64_t kBlocksPerRead = 64;
constexpr size_t kBlocksPerWrite = 256;

void WriteBlocks(int file, const FileContent& content, uint64_t first, uint64_t end) {
  std::vector<iovec> pieces;
  size_t bytes = 0;
  for (uint64_t index = first; index < end; ++index) {
    const size_t length = std::min(kBlockBytes, content.length() - index * kBlockBytes);
    pieces.push_back({const_cast<uint8_t*>(content.block(index).bytes().data()), length});
    bytes += length;
  }
  errno = ENOSPC;  // of a short write
  if (pwritev(file, pieces.data(), static_cast<int>(pieces.size()),
              static_cast<off_t>(first * kBlockBytes)) != static_cast<ssize_t>(bytes))
    ThrowErrno("write a file of a crash state");
}

}  // namespace

void ForEachBlock(int file, uint64_t first, uint64_t end,
                  const std::function<void(uint64_t, Bytes)>& visit) {
  std::vector<uint8_t> buffer(std::min(end - std::min(first, end), kBlocksPerRead) * kBlockBytes);
  for (uint64_t index = first; index < end;) {
    const off_t data = lseek(file, static_cast<off_t>(index * kBlockBytes), SEEK_DATA);
    if (data < 0 && errno == ENXIO) return;
    if (data > 0) index = std::min<uint64_t>(data / kBlockBytes, end);
    const MutableBytes part(buffer.data(), std::min(end - index, kBlocksPerRead) * kBlockBytes);
    std::ranges::fill(part.subspan(ReadAt(file, index * kBlockBytes, part)), 0);
    for (size_t at = 0; at < part.size(); at += kBlockBytes, ++index)
      visit(index, part.subspan(at, kBlockBytes));
  }
}

std::vector<uint64_t> ChangedBlocks(int file, const FileContent& content, uint64_t first,
                                    uint64_t end) {
  const uint64_t zeros = Block().hash();
  std::vector<uint64_t> changed;
  const auto compare = [&](uint64_t index, uint64_t hash) {
    if (hash != (index < content.block_count() ? content.block(index).hash() : zeros))
      changed.push_back(index);
  };
  uint64_t next = first;
  ForEachBlock(file, first, end, [&](uint64_t index, Bytes bytes) {
    for (; next < index; ++next) compare(next, zeros);
    compare(next++, Hash(bytes));
  });
  for (; next < end; ++next) compare(next, zeros);
  return changed;
}

void PatchFile(int file, const FileContent& was, const FileContent& wanted, std::string_view name) {
  if (wanted.length() != was.length())
    Checked(ftruncate(file, static_cast<off_t>(wanted.length())), "resize", name);
  const Block zeros;
  const auto differs = [&](uint64_t index) {
    const Block& old = index < was.block_count() ? was.block(index) : zeros;
    return !old.Shares(wanted.block(index)) && old.hash() != wanted.block(index).hash();
  };
  for (uint64_t first = 0, end = 0; first < wanted.block_count();
       first = std::max(end, first + 1)) {
    end = first = wanted.SkipShared(was, first);
    while (end < wanted.block_count() && end - first < kBlocksPerWrite && differs(end)) ++end;
    if (end > first) WriteBlocks(file, wanted, first, end);
  }
}

}  // namespace unplug::faults
