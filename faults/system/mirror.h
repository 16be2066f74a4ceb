// Keeps a real directory equal to an image.
#pragma once

#include <set>

#include "faults/model/image.h"

namespace unplug::faults {

// Touches only the names and the blocks in which an image differs from the one before, and follows
// no symlink. Nobody else may change the directory meanwhile. Errors throw std::system_error, after
// which the object is of no use.
class Mirror {
 public:
  // Both are open directories that are empty, and outlive this object. Large files that have lost
  // their names wait in `spare`, if there is one, until they get new ones.
  explicit Mirror(int root, int spare = -1) : root_(root), spare_(spare) {}

  // Takes the place of the first Materialize, for a directory that is not empty but holds just
  // this.
  void Assume(const Image& image);
  void Materialize(const Image& image);

 private:
  class Directory;

  void NotePaths(Inode directory, const std::string& prefix);
  bool Stays(const std::string& name, Inode child, const Node& directory, const Node& other,
             const Image& next) const;
  void Prune(Directory& dir, Inode directory, const Image& next);
  void Drop(Directory& dir, const std::string& name, Inode inode);
  void Fill(Directory& dir, Inode directory, bool is_new, const Image& next);
  void AddFile(Directory& dir, const std::string& name, Inode inode, const Node& node);

  int root_;
  int spare_;
  Image shown_;
  std::map<Inode, std::set<std::string>> paths_;  // of each file that is shown
  std::map<Inode, Node> waiting_;                 // in the spare directory, under their numbers
};

}  // namespace unplug::faults
