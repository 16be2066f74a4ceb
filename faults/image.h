// A whole directory tree at one moment.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "faults/file_content.h"

namespace unplug::faults {

enum class Inode : uint32_t {};
inline constexpr Inode kRootInode{0};

struct Node {
  bool is_directory = false;
  // The path that it was last given. It only describes the node: a crash may take that name.
  std::string label;
  FileContent content;
  std::map<std::string, Inode, std::less<>> entries;
};

// A value. Copies share their nodes until one is changed. Files are inodes, so a node lives on
// without a name.
class Image {
 public:
  // An empty root directory.
  Image();

  const Node& Get(Inode inode) const { return nodes_.at(static_cast<size_t>(inode))->node; }
  bool Has(Inode inode) const { return static_cast<size_t>(inode) < nodes_.size(); }
  // The reference lasts until the image is next copied or hashed.
  Node& Edit(Inode inode);
  // Makes an empty node with no name.
  Inode Add(bool is_directory);

  // Takes a path from the root, with / between its parts; "." is the root.
  std::optional<Inode> Resolve(std::string_view path) const;
  // Null if the path names no file.
  const FileContent* FindFile(std::string_view path) const;
  // The files that have a name, in order of path.
  std::vector<Inode> Files() const;

  // Of the names and bytes that can be reached from the root.
  uint64_t Hash() const { return HashBelow(kRootInode, 0); }

 private:
  struct Shared {
    Node node;
    mutable std::optional<uint64_t> content_hash;
  };

  uint64_t HashBelow(Inode inode, int depth) const;
  void CollectFiles(Inode inode, int depth, std::vector<Inode>& files) const;

  std::vector<std::shared_ptr<Shared>> nodes_;
};

}  // namespace unplug::faults
