// Which processes have each file mapped. Any of them may be the one that has made a store to it.
#pragma once

#include <vector>

#include "faults/in_place/process_tree.h"

namespace unplug::faults {

class Mappers {
 public:
  void Add(Inode file, const ProcessPtr& process);
  // A new process has its parent's mappings.
  void Inherit(const ProcessPtr& child);
  // Whether the process has mapped any file, itself or also by inheritance.
  bool Has(const ProcessPtr& process, bool counts_inherited) const;
  void Remove(const ProcessPtr& process);
  void Remove(Inode file) { files_.erase(file); }

  std::vector<ProcessPtr> Of(Inode file) const;

 private:
  // With each process, whether it has only inherited the mapping.
  std::map<Inode, std::map<ProcessPtr, bool>> files_;
};

}  // namespace unplug::faults
