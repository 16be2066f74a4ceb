#include "faults/model/looks.h"

#include <algorithm>

namespace unplug::faults {
ImageView::ImageView(const Image& image) : image_(image) { NoteNames(kRootInode, 0, 0); }

void ImageView::NoteNames(Inode directory, uint64_t path, int depth) {
  for (const auto& [name, child] : image_.Get(directory).entries) {
    const auto index = static_cast<size_t>(child);
    const uint64_t longer = Mix(path, Hash(name));
    names_.resize(std::max(names_.size(), index + 1));
    names_[index] += longer;
    if (depth < kMaxDepth) NoteNames(child, longer, depth + 1);
  }
}

uint64_t ImageView::Digest(const Looks& looks) const {
  uint64_t digest = 0;
  for (const Look& look : looks) {
    const std::optional<Inode> inode = image_.Resolve(look.path);
    digest = Mix(digest, inode ? DigestOf(*inode, look, 0) : 0);
  }
  return digest;
}

uint64_t ImageView::DigestOf(Inode inode, const Look& look, int depth) const {
  switch (look.kind) {
    case Look::Kind::kName:
      return DigestOfName(inode);
    case Look::Kind::kListing:
      return DigestOfListing(inode);
    case Look::Kind::kStatus:
      return DigestOfStatus(inode);
    case Look::Kind::kBytes:
      return DigestOfBytes(inode, look.from, look.to);
    case Look::Kind::kAll:
      break;
  }
  uint64_t digest = Mix(DigestOfStatus(inode), image_.ContentHash(inode));
  for (const auto& [name, child] : image_.Get(inode).entries) {
    if (depth < kMaxDepth) digest = Mix(digest, DigestOf(child, look, depth + 1));
  }
  return digest;
}

uint64_t ImageView::DigestOfName(Inode inode) const {
  const Node& node = image_.Get(inode);
  const Access access = node.access.value_or(Access());
  uint64_t digest = Mix(Hash(node.link_target), node.is_directory ? 1 : 0);
  for (const uint32_t part : {access.mode, access.owner, access.group}) digest = Mix(digest, part);
  for (const auto& [name, value] : node.attributes)
    digest = Mix(Mix(digest, Hash(name)), Hash(value));
  return Mix(digest, inode == kRootInode ? 0 : names_.at(static_cast<size_t>(inode)));
}

uint64_t ImageView::DigestOfListing(Inode inode) const {
  uint64_t digest = 1;
  for (const auto& [name, child] : image_.Get(inode).entries) {
    const Node& node = image_.Get(child);
    // A listing has inode numbers too, which tell the names of one file.
    digest = Mix(Mix(Mix(digest, Hash(name)), names_.at(static_cast<size_t>(child))),
                 (node.is_directory ? 1 : 0) + (node.is_symlink() ? 2 : 0));
  }
  return digest;
}

// A directory's size and its count of links follow from its names. Blocks of zeros are laid out as
// holes, which take no room.
uint64_t ImageView::DigestOfStatus(Inode inode) const {
  const Node& node = image_.Get(inode);
  const uint64_t zeros = Block().hash();
  uint64_t holes = 0;
  for (uint64_t index = 0; index < node.content.block_count(); ++index)
    holes += node.content.block(index).hash() == zeros ? 1 : 0;
  uint64_t digest = Mix(DigestOfName(inode), DigestOfListing(inode));
  if (node.modified) digest = Mix(digest, node.modified->nanoseconds);
  return Mix(Mix(digest, node.content.length()), holes);
}

uint64_t ImageView::DigestOfBytes(Inode inode, uint64_t from, uint64_t to) const {
  const FileContent& content = image_.Get(inode).content;
  const uint64_t end = std::min(to, content.length());
  if (from == 0 && to == UINT64_MAX) return image_.ContentHash(inode);
  uint64_t digest = Mix(1, end);
  for (uint64_t at = from, size = 0; at < end; at += size) {
    const Block& block = content.block(at / kBlockBytes);
    size = std::min(end - at, kBlockBytes - at % kBlockBytes);
    digest = Mix(digest, size == kBlockBytes ? block.hash()
                                             : Hash(block.bytes().subspan(at % kBlockBytes, size)));
  }
  return digest;
}

Looks ImageView::Joined(const Looks& looks) const {
  std::vector<Look> joined;
  for (Look look : looks) {
    const FileContent* file =
        look.kind == Look::Kind::kBytes ? image_.FindFile(look.path) : nullptr;
    if (file != nullptr && look.to > file->length()) look.to = UINT64_MAX;
    if (look.kind == Look::Kind::kBytes && !joined.empty() && joined.back().kind == look.kind &&
        joined.back().path == look.path && joined.back().to >= look.from) {
      joined.back().to = std::max(joined.back().to, look.to);
    } else {
      joined.push_back(std::move(look));
    }
  }
  return {joined.begin(), joined.end()};
}

}  // namespace unplug::faults
