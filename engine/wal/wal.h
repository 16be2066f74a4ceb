// Appending to the WAL and making it durable.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "engine/wal/checkpoint_gate.h"
#include "engine/wal/wal_record.h"
#include "engine/wal/wal_segments.h"

namespace unplug::engine {

struct WalOptions {
  // A client that finds so many bytes of records waiting in memory writes them itself.
  size_t buffer_bytes = size_t{4} << 20;
  // The WAL since the last checkpoint at which the next one is due.
  uint64_t checkpoint_bytes = uint64_t{256} << 20;
  // May be off only on a disk that never keeps part of a page.
  bool page_images = true;
  // Keeps the images in the physical log instead.
  bool physical_log = false;
};

class Wal {
 public:
  // Opens the log for writing. `segments` are secured, so all before `end` is durable. `crash_ends`
  // has the end that recovery has found after each crash so far.
  Wal(DataDirectory& directory, WalSegments& segments, const WalOptions& options, WalPosition end,
      std::vector<Lsn> crash_ends = {}, uint32_t life = 0);

  // Creates the segments that the next record may need. Called before anything is changed, it
  // turns a full disk into an ordinary error.
  void MakeRoom();

  // Appends a record and returns its end. `pages[i]` is the already changed page of block i, which
  // is logged as an image if this is its first change since the redo point. A failure stops the
  // engine.
  Lsn Append(WalRecord record, std::span<const Bytes> pages = {});
  // On a standby: appends whole records as its primary wrote them, which end at `end`.
  void AppendShipped(Bytes records, WalPosition end);
  // Whether a change to a page with this LSN would log an image.
  bool NeedsImage(Fork fork, Lsn page_lsn) const;

  // Returns once all before `lsn` is durable. One sync serves all who wait for it.
  void Flush(Lsn lsn);

  // Writes the records that wait, and syncs only the segments that they fill. Called whenever
  // `backlog` is notified, it spares a long load the wait for the disk.
  void WriteBehind();
  Signal& backlog() { return backlog_; }

  Lsn end() const { return end_.load(); }
  const std::vector<Lsn>& crash_ends() const { return crash_ends_; }
  // Returns the number with which pages are written: that of the crashes that a checkpoint has
  // recorded. So what recovery writes counts as from the life that crashed, and is held to the end
  // of its log even if a second recovery finds that shorter.
  uint32_t life() const { return life_.load(); }
  // Returns how far the log has got in the life with this number. A page from that life which is
  // newer has a change that the log has lost, even if other records have taken those positions
  // since.
  Lsn EndOfLife(uint32_t life) const {
    return life < crash_ends_.size() ? crash_ends_[life] : end();
  }
  // Always the end of a record, so that recovery can reach it.
  Lsn durable() const { return durable_.load(); }
  // Returns the redo point of the latest checkpoint to begin.
  Lsn redo() const { return redo_.load(); }
  // Returns how far a standby may be given the log.
  Lsn shippable() const;
  // Returns the signal that is notified after each flush.
  Signal& flushed() { return flushed_; }
  WalSegments& segments() const { return segments_; }

  // Moves the redo point to the end of the log, or on a standby to `replayed`, and returns it.
  WalPosition BeginCheckpoint(std::optional<WalPosition> replayed = {});
  // Gives up the log before `redo`.
  void FinishCheckpoint(Lsn redo);
  void AbandonCheckpoint() { checkpointing_ = false; }
  bool checkpointing() const { return checkpointing_.load(); }
  bool checkpoint_due() const {
    const Lsn redo = redo_;
    return std::max(end() - redo, other_bytes_.load()) >= options_.checkpoint_bytes;
  }
  // Counts bytes of another log that only a checkpoint can shorten.
  void CountTowardsCheckpoint(uint64_t bytes);
  // Does the same for a dropped relation, with so many bytes that were never logged.
  void CountDrop(uint64_t bytes) {
    constexpr uint64_t kDropsPerCheckpoint = 128;
    CountTowardsCheckpoint(bytes + options_.checkpoint_bytes / kDropsPerCheckpoint);
  }
  // Returns the signal that is notified when a checkpoint becomes due.
  Signal& growth() { return growth_; }

  // Returns the gate that is held from a commit's record until the commit log has it.
  CheckpointGate& commit_gate() { return commit_gate_; }
  // Returns the gate that is held from a truncation's record until its sync is requested.
  CheckpointGate& truncation_gate() { return truncation_gate_; }

 private:
  // How far the files have the log.
  struct Tail {
    Lsn written{};
    std::optional<DiskFile> segment;  // the one that holds `written`
    ByteBuffer writing;
    Lsn marked{};  // recovery can tell that the log was durable up to here
  };

  // Both need the write latch, and the second the append latch too.
  void WriteOut();
  void AppendFlushMark();

  DataDirectory& directory_;
  WalSegments& segments_;
  const WalOptions options_;
  const size_t backlog_bytes_;
  const std::vector<Lsn> crash_ends_;
  std::atomic<uint32_t> life_;

  Latch append_latch_;
  Guarded<WalPosition> position_;
  Guarded<ByteBuffer> appended_{append_latch_};  // not yet given to a writer
  Guarded<bool> is_shipped_{append_latch_};      // they are a primary's, and we may add none

  Latch write_latch_;  // taken before the append latch
  Guarded<Tail> tail_;

  std::atomic<Lsn> end_;
  std::atomic<Lsn> durable_;
  std::atomic<Lsn> redo_;
  std::atomic<Lsn> written_{};  // to the page cache
  std::atomic<Lsn> synced_{};   // at the end of a segment, which may be inside a record
  std::atomic<uint64_t> other_bytes_{0};
  std::atomic<bool> checkpointing_{false};
  Signal backlog_;
  Signal growth_;
  Signal flushed_;
  CheckpointGate commit_gate_;
  CheckpointGate truncation_gate_;
};

}  // namespace unplug::engine
