// Gives a standby its start: a copy of a running primary.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/checkpoint/checkpointer.h"

namespace unplug::engine {

class SeedSink {
 public:
  virtual ~SeedSink() = default;
  // Takes a part of a file. A file's parts come one after another. Empty bytes only make the file.
  virtual void Put(const std::string& path, uint64_t offset, Bytes bytes) = 0;
  // Comes last.
  virtual void Finish(const Control& control) = 0;
};

// Sends a copy of the directory, on the primary. Clients go on meanwhile; checkpoints wait, and
// vacuum truncates nothing. The copy is a checkpoint, each logged page as it was at some time
// since, and the WAL up to the last of those times, which is the standby's minimum recovery point.
void SendSeed(DataDirectory& directory, RelationStore& store, BufferPool& pool,
              Checkpointer& checkpointer, SeedSink& sink);

// On the standby. Until Finish has returned, the directory is one whose creation was interrupted.
class SeedWriter final : public SeedSink {
 public:
  // Throws kForeignDirectory unless the directory is empty, or is such a one.
  explicit SeedWriter(Env& env);

  void Put(const std::string& path, uint64_t offset, Bytes bytes) override;
  void Finish(const Control& control) override;

 private:
  void CloseFile();

  DataDirectory directory_;
  std::string path_;
  std::optional<DiskFile> file_;
};

}  // namespace unplug::engine
