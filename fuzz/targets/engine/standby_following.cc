// The standby follows its primary, and its readers look at what it has replayed.

#include "fuzz/targets/engine/standby_life.h"
#include "fuzz/workload/tables.h"

namespace unplug::fuzz {
namespace {

constexpr int kMaxReadsPerLife = 32;  // for each reader
constexpr uint64_t kPollUs = 3000;

}  // namespace

void StandbyTrial::StandbyLife::ServeReaders(engine::Database& standby, faults::Disk& disk,
                                             uint64_t messages) {
  bool ending = false;
  const void* const stalls = scheduler_.StallsOf(scheduler_.current());
  const auto spawn = [&](const char* name, const auto& work) {
    return standby.env().Spawn(name, [this, work] { Watch(scheduler_, work); });
  };
  const auto steady_reader = spawn("standby reader 1", [&] {
    for (; !ending && reads_ < kMaxReadsPerLife; ++reads_) {
      // Most reads are spent beside replay, since they can go wrong only there.
      if (!beside_replay_ || random_.OneIn(4)) scheduler_.Wait(&reads_, kPollUs * 100);
      Read(standby, disk, trial_.shown_, /*slowly=*/random_.OneIn(3));
    }
  });
  // This one acts once in each stall of replay, and so meets whatever is half done then.
  const auto lurking_reader = spawn("standby reader 2", [&] {
    while (!ending && reads_in_stalls_ < kMaxReadsPerLife) {
      scheduler_.Wait(stalls);
      if (!replaying_) continue;
      ++reads_in_stalls_;
      random_.OneIn(16) ? RestartPoint(standby, disk)
                        : Read(standby, disk, trial_.shown_, /*slowly=*/false);
    }
  });
  const auto promoter = spawn("standby promoter", [&] {
    if (!is_copy_) return;
    // As replay begins, or in one of its stalls.
    while (!ending && (!replaying_ || random_.OneIn(2)))
      scheduler_.Wait(random_.OneIn(2) ? stalls : &reads_);
    Promote(standby, disk);
  });
  Watch(scheduler_, [&] { Follow(standby, disk, messages); });
  ending = true;
  scheduler_.WakeAll(&reads_);
  scheduler_.WakeAll(stalls);
}

void StandbyTrial::StandbyLife::Follow(engine::Database& standby, faults::Disk& disk,
                                       uint64_t messages) {
  std::unique_ptr<engine::WalSender> link;
  has_ended_ = false;
  for (; messages > 0 && !finished_ && !has_ended_ && standby.standby() != nullptr &&
         !primary_.context.database.stopped();
       --messages) {
    engine::Standby& receiver = *standby.standby();
    const bool was_done = primary_.done;
    const size_t promised = primary_.history.PromisedPrefix();
    format::ByteBuffer bytes;
    try {
      if (!link)
        link = primary_.context.database.StartSending(standby.lineage(), receiver.received());
      bytes = link->Next(
          was_done ? UINT32_MAX : random_.Pick(std::array{200U, 5000U, 40'000U, 1U << 20}),
          kPollUs);
    } catch (const engine::Error& error) {
      too_far_behind_ = error.code() == engine::ErrorCode::kWalGone;
      if (too_far_behind_) return CheckIsTooFarBehind(receiver.received());
      CheckExpected(error, primary_disk());
      link.reset();
      continue;
    }
    if (random_.OneIn(4)) scheduler_.Wait(this, random_.Between(1, kPollUs));
    if (!was_done && random_.OneIn(12)) {
      Say("the link to the standby drops");
      link.reset();
      scheduler_.Wait(this, random_.Between(1, 5 * kPollUs));
    } else if (Receive(standby, receiver, disk, bytes) && was_done && bytes.empty()) {
      finished_ = true;
      Read(standby, disk, promised, /*slowly=*/false);
    }
  }
}

void StandbyTrial::StandbyLife::CheckIsTooFarBehind(format::Lsn wanted) const {
  const format::Control control = ControlOf(primary_disk());
  if (wanted + trial_.options_.wal_keep_bytes >= control.redo)
    throw oracle::Violation("assertion", "the primary has given up WAL that it is to keep");
}

bool StandbyTrial::StandbyLife::Receive(engine::Database& standby, engine::Standby& receiver,
                                        const faults::Disk& disk, format::Bytes bytes) {
  try {
    // The more there is to replay, the more a reader can meet.
    beside_replay_ = !bytes.empty() && random_.Below(format::kPageBytes) < bytes.size() + 1024;
    if (beside_replay_) scheduler_.WakeAll(&reads_);
    replaying_ = !bytes.empty();
    const uint64_t first_step = scheduler_.steps();
    receiver.Receive(bytes);
    // With few buffers, a long log takes more steps than a whole life may. That is no hang.
    if (!bytes.empty()) scheduler_.Allow(scheduler_.steps() - first_step);
    beside_replay_ = replaying_ = false;
  } catch (const engine::Error& error) {
    // As in the server, only these two errors pass.
    has_ended_ = error.code() != engine::ErrorCode::kNoBuffer &&
                 error.code() != engine::ErrorCode::kDiskFull;
    if (error.code() != engine::ErrorCode::kWrongState || !receiver.promoted())
      CheckExpected(error, disk);
    return false;
  }
  if (random_.OneIn(24)) RestartPoint(standby, disk);
  return true;
}

void StandbyTrial::StandbyLife::RestartPoint(engine::Database& standby, const faults::Disk& disk) {
  try {
    standby.Checkpoint();
  } catch (const engine::Error& error) {
    CheckExpected(error, disk);
  }
}

size_t StandbyTrial::StandbyLife::Place(const oracle::Contents& contents, size_t least,
                                        const char* who) const {
  const oracle::CommitHistory& history = primary_.history;
  const std::optional<size_t> place = history.FindPrefix(contents, least);
  if (!place) {
    const oracle::Violation violation =
        history.FindPrefix(contents, 0)
            ? oracle::Violation(
                  "lost-commit",
                  "{} lacks a commit that the standby had shown, or had caught up with", who)
            : oracle::Violation("snapshot", "{} sees rows that no prefix of the commits leaves",
                                who);
    throw violation.Comparing("", oracle::Describe(contents, history.sent()));
  }
  return *place;
}

void StandbyTrial::StandbyLife::NoteShown(size_t place) {
  if (place > primary_.history.PromisedPrefix())
    primary_.history.PromisePrefix(place, primary_disk().Promise("what the standby has shown"));
}

void StandbyTrial::StandbyLife::Read(engine::Database& standby, faults::Disk& disk, size_t least,
                                     bool slowly) {
  try {
    engine::Session session(standby);
    const oracle::Contents contents = ScanAll(session, [&] {
      if (slowly && random_.OneIn(8)) scheduler_.Wait(this, random_.Between(1, kPollUs));
    });
    const size_t place = Place(contents, least, "a reader on the standby");
    NoteShown(place);
    if (place <= trial_.shown_) return;
    trial_.shown_ = place;
    episode_->shown.emplace_back(disk.journal().next_sequence() + 1, place);
    disk.Promise("what it has shown will stay");
  } catch (const engine::Error& error) {
    if (error.code() != engine::ErrorCode::kRedoConflict) CheckExpected(error, disk);
  }
}

}  // namespace unplug::fuzz
