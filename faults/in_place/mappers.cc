#include "faults/in_place/mappers.h"

#include <algorithm>

namespace unplug::faults {

void Mappers::Add(Inode file, const ProcessPtr& process) { files_[file][process] = false; }

void Mappers::Inherit(const ProcessPtr& child) {
  for (auto& [file, processes] : files_) {
    if (processes.contains(child->parent)) processes[child] = true;
  }
}

bool Mappers::Has(const ProcessPtr& process, bool counts_inherited) const {
  return std::ranges::any_of(files_, [&](const auto& file) {
    const auto found = file.second.find(process);
    return found != file.second.end() && (counts_inherited || !found->second);
  });
}

void Mappers::Remove(const ProcessPtr& process) {
  for (auto& [file, processes] : files_) processes.erase(process);
}

std::vector<ProcessPtr> Mappers::Of(Inode file) const {
  std::vector<ProcessPtr> processes;
  if (!files_.contains(file)) return processes;
  for (const auto& [process, is_inherited] : files_.at(file)) processes.push_back(process);
  return processes;
}

}  // namespace unplug::faults
