// Which processes have changed each file, or anything below each directory, synced or not.
#pragma once

#include "faults/in_place/process_tree.h"
#include "faults/model/entry.h"

namespace unplug::faults {

struct Writer {
  ProcessPtr process;  // null for one that is not recorded
  Sequence first = 0;
  Sequence last = 0;
  bool only_prints = false;  // it has written nothing but its inherited standard streams
};

// So that it stays small, ended processes give way to their jobs, and it forgets the regular files
// that have not been changed for the longest time.
class Writers {
 public:
  struct File {
    std::string path;
    bool is_directory = false;
    std::vector<Writer> writers;
    Sequence last_change = 0;
    Sequence last_power_loss = 0;  // of one of its writers
    size_t merges_at = 16;         // so many writers
  };

  void Note(FileId id, const Node& node, const Writer& writer);
  void Forget(FileId id);
  // Notes that the power has failed for these processes, just before that entry.
  void NotePowerLoss(const std::function<bool(const ProcessPtr&)>& is_victim, Sequence point);

  const std::map<FileId, File>& files() const { return files_; }
  // Returns an empty record for a file that nobody has changed.
  const File& Of(FileId id) const;

 private:
  void ForgetOldFiles();

  std::map<FileId, File> files_;
  size_t regular_files_ = 0;
};

}  // namespace unplug::faults
