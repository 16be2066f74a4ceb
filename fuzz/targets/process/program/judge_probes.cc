#include "fuzz/targets/process/program/judge_probes.h"

#include <algorithm>
#include <unordered_set>

namespace unplug::fuzz {
namespace {

using faults::Image;
using faults::Inode;
using faults::Node;

constexpr size_t kMaxSingleFiles = 16;
// Each of these has a block of noise, at equal distances. So a large file costs no more than a
// small one.
constexpr uint64_t kMaxGarbledBlocks = 256;

void Empty(Node& file, uint64_t /*seed*/) { file.content.Resize(0); }

void Garble(Node& file, uint64_t seed) {
  faults::Random random(seed);
  faults::BlockBytes noise{};
  for (uint8_t& byte : noise) byte = static_cast<uint8_t>(random.Next());
  const faults::Block block = faults::Block().With(0, noise);
  const uint64_t count = file.content.block_count();
  for (uint64_t index = 0; index < count; index += 1 + count / kMaxGarbledBlocks)
    file.content.CopyFrom(block, index);
}

void Strip(Node& node, uint64_t /*seed*/) {
  if (!node.is_symlink())
    node.access.value().mode = node.is_directory ? S_IRWXU : S_IRUSR | S_IWUSR;
  node.attributes.clear();
  node.modified = {.version = UINT32_MAX, .is_explicit = true};
}

Image With(Image image, void (*change)(Node&, uint64_t), const std::vector<Inode>& inodes) {
  for (const Inode inode : inodes) change(image.Edit(inode), static_cast<uint64_t>(inode));
  return image;
}

std::vector<Inode> AllNodes(const Image& image) {
  std::vector<Inode> inodes;
  for (uint32_t number = 0; image.Has(Inode{number}); ++number) inodes.push_back(Inode{number});
  return inodes;
}

Image Without(Image image, Inode file) {
  const auto names_it = [&](const auto& entry) { return entry.second == file; };
  for (const Inode inode : AllNodes(image)) {
    if (std::ranges::any_of(image.Get(inode).entries, names_it))
      std::erase_if(image.Edit(inode).entries, names_it);
  }
  return image;
}

// Those that the command has changed come first.
std::vector<Inode> SingleFiles(const Image& start, const Image& end) {
  std::array<std::vector<Inode>, 2> changed_and_not;
  for (const Inode file : end.Files()) {
    const bool same = start.Has(file) && start.ContentHash(file) == end.ContentHash(file) &&
                      start.Get(file).label == end.Get(file).label;
    changed_and_not.at(same ? 1 : 0).push_back(file);
  }
  std::vector<Inode> files = changed_and_not[0];
  files.insert(files.end(), changed_and_not[1].begin(), changed_and_not[1].end());
  files.resize(std::min(files.size(), kMaxSingleFiles));
  return files;
}

}  // namespace

bool RejectsAnyProbe(ProgramJudge& judge, const Monitor& monitor) {
  PromiseLog& promises = judge.promises();
  const faults::Sequence end = promises.MomentOf(promises.last() + 1);
  const std::array images = {promises.At(0), promises.At(end / 2), promises.At(end)};
  std::unordered_set<uint64_t> tried = {images.back().Hash()};
  const auto rejects = [&](const Image& image) {
    monitor.StopIfInterrupted();
    return tried.insert(image.Hash()).second && judge.Rejects({image, end, end});
  };
  Image empty = images.front();
  // If there are several disks, the root holds just those.
  for (const Inode inode : AllNodes(empty))
    std::erase_if(empty.Edit(inode).entries, [&](const auto& entry) {
      return empty.Get(entry.second).disk == empty.Get(inode).disk;
    });
  if (std::ranges::any_of(images, rejects) || rejects(empty)) return true;
  for (const Image& image : images) {
    if (rejects(With(image, Empty, image.Files())) || rejects(With(image, Garble, image.Files())) ||
        rejects(With(image, Strip, AllNodes(image))))
      return true;
  }
  const Image& last = images.back();
  return std::ranges::any_of(SingleFiles(images.front(), last), [&](Inode file) {
    return rejects(Without(last, file)) || rejects(With(last, Empty, {file})) ||
           rejects(With(last, Garble, {file}));
  });
}

}  // namespace unplug::fuzz
