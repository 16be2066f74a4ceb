#include "faults/image.h"

namespace unplug::faults {
namespace {

// Renames of directories that persist out of order can leave a cycle.
constexpr int kMaxDepth = 64;

}  // namespace

Image::Image() { Edit(Add(true)).label = "."; }

Node& Image::Edit(Inode inode) {
  std::shared_ptr<Shared>& shared = nodes_.at(static_cast<size_t>(inode));
  if (shared.use_count() > 1) shared = std::make_shared<Shared>(*shared);
  shared->content_hash.reset();
  return shared->node;
}

Inode Image::Add(bool is_directory) {
  nodes_.push_back(std::make_shared<Shared>());
  nodes_.back()->node.is_directory = is_directory;
  return static_cast<Inode>(nodes_.size() - 1);
}

std::optional<Inode> Image::Resolve(std::string_view path) const {
  Inode inode = kRootInode;
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(part.size() + 1, path.size()));
    if (part == ".") continue;
    const auto& entries = Get(inode).entries;
    const auto found = entries.find(part);
    if (found == entries.end()) return std::nullopt;
    inode = found->second;
  }
  return inode;
}

const FileContent* Image::FindFile(std::string_view path) const {
  const std::optional<Inode> inode = Resolve(path);
  return inode && !Get(*inode).is_directory ? &Get(*inode).content : nullptr;
}

void Image::CollectFiles(Inode inode, int depth, std::vector<Inode>& files) const {
  if (!Get(inode).is_directory) files.push_back(inode);
  if (depth == kMaxDepth) return;
  for (const auto& [name, child] : Get(inode).entries) CollectFiles(child, depth + 1, files);
}

std::vector<Inode> Image::Files() const {
  std::vector<Inode> files;
  CollectFiles(kRootInode, 0, files);
  return files;
}

uint64_t Image::HashBelow(Inode inode, int depth) const {
  const Shared& shared = *nodes_.at(static_cast<size_t>(inode));
  if (!shared.node.is_directory) {
    if (!shared.content_hash) shared.content_hash = shared.node.content.Hash();
    return *shared.content_hash;
  }
  uint64_t hash = 1;
  if (depth == kMaxDepth) return hash;
  for (const auto& [name, child] : shared.node.entries) {
    hash = Mix(Mix(hash, faults::Hash(name)), HashBelow(child, depth + 1));
  }
  return hash;
}

}  // namespace unplug::faults
