#include "fuzz/search/confirmation.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "faults/system/kernel_disk.h"
#include "faults/system/playback.h"
#include "faults/system/scratch_directory.h"

namespace unplug::fuzz {
namespace {

using faults::KernelDisk;
using faults::Sequence;

// A kill takes nothing from the kernel. So this returns the crash's journal with the lives before
// it that kills have ended, as far back as they have left anything unsynced.
faults::JournalPtr SinceAllWasSynced(const Crash& crash, const CrashChain& chain) {
  faults::JournalPtr journal = crash.journal;
  for (const Crash& earlier : std::views::reverse(chain)) {
    if (journal->start().pending().empty() || earlier.plan.kind != faults::CrashPlan::Kind::kKill ||
        earlier.occasion != crash.occasion || earlier.point != journal->start().next_sequence() ||
        earlier.recording->HasErrorBefore(earlier.point))
      continue;
    faults::Journal joined = earlier.journal->Before(earlier.point);
    for (const faults::EntryPtr& entry : journal->entries()) joined.Append(faults::Entry(*entry));
    journal = std::make_shared<faults::Journal>(std::move(joined));
  }
  return journal;
}

// Returns what the defect takes that no idle image can show, or null.
const char* WhatImagesLack(const Crash& crash, const CheckedState& state) {
  if (state.lied) return "a disk that lies";
  if (crash.recording->HasErrorBefore(crash.point)) return "a call that fails";
  if (state.killed) return "a kill, and no power loss";
  return crash.journal->start().pending().empty() ? nullptr
                                                  : "an earlier kill that cannot be played";
}

// The blocks of the unsynced writes that the crash keeps, up to where it ends their file.
faults::EarlyBlocks BlocksKept(const faults::DiskState& before, const faults::CrashPlan& plan) {
  faults::EarlyBlocks kept;
  auto next = plan.harms.begin();
  for (const faults::Pending& operation : before.pending()) {
    const faults::Entry& entry = *operation.entry;
    const faults::Harm* harm =
        next != plan.harms.end() && next->operation == entry.sequence ? &*next++ : nullptr;
    if (entry.kind != faults::Entry::Kind::kWrite ||
        (harm != nullptr && !harm->is_torn() && !harm->is_cut()))
      continue;
    for (uint64_t at = entry.offset; at < entry.end();
         at += faults::kBlockBytes - at % faults::kBlockBytes) {
      const uint64_t sector = at / faults::kSectorBytes - entry.offset / faults::kSectorBytes;
      if (harm == nullptr || ((!harm->is_torn() || harm->kept_sectors.at(sector)) &&
                              (!harm->is_cut() || at < harm->length)))
        kept[entry.sequence].push_back(at / faults::kBlockBytes);
    }
  }
  return kept;
}

// What to write back early, so that the kernel leaves a state like the defect's. There are a few
// choices, since the kernel may not do just as a plan says. There is none if the failure needs a
// block to be torn, which only the device itself could do.
std::set<faults::EarlyBlocks> EarlyBlocksFor(CrashChecker& checker, const Defect& defect) {
  constexpr int kDraws = 16;
  constexpr size_t kChoices = 4;
  const faults::DiskState& start = defect.crash.journal->start();
  faults::Profile whole_blocks = start.profile();
  whole_blocks.torn_blocks = false;
  faults::DiskState before(whole_blocks, start.durable(), start.next_sequence());
  defect.crash.journal->Advance(before, defect.crash.point);
  std::set<faults::EarlyBlocks> choices;
  const auto has_enough = [&](const faults::DiskState& disk, const faults::CrashPlan& plan) {
    if (checker.FailsAlike(defect, disk, plan)) choices.insert(BlocksKept(before, plan));
    return choices.size() == kChoices;
  };
  FindLikeCrash(before, defect.crash.plan, checker.faults(), has_enough, kDraws);
  return choices;
}

// With a block for each name, and for each end of a write.
uint64_t BytesNeeded(const faults::Journal& journal) {
  const faults::Image& start = journal.start().durable();
  uint64_t bytes = start.FileBytes() + 2 * faults::kBlockBytes * start.Files().size();
  for (const faults::EntryPtr& entry : journal.entries())
    bytes += entry->length + 2 * faults::kBlockBytes;
  return bytes;
}

faults::Image ImageOf(const faults::PlayedCalls& played) {
  const faults::Traits traits{.access = {{S_IRWXU, geteuid(), getegid()}},
                              .modified = faults::ModificationTime()};
  faults::Image image;
  image.Edit(faults::kRootInode).access = traits.access;
  image.Edit(faults::kRootInode).modified = traits.modified;
  const auto add = [&](const char* name) -> faults::FileContent& {
    const faults::Inode file = image.Add(traits);
    image.Edit(faults::kRootInode).entries[name] = file;
    return image.Edit(file).content;
  };
  add("calls.txt")
      .Write(0, {reinterpret_cast<const uint8_t*>(played.lines.data()), played.lines.size()});
  add("data") = played.data;
  return image;
}

// Returns the settings with which a script can get this state from the kernel again, and judge it.
// They are left out where they would not fit into a case.
Settings ExperimentOf(const Crash& crash, const CheckedState& state, const std::string& kernel,
                      const faults::PlayedCalls& played, const Run& run) {
  constexpr size_t kMostBytes = kMaxCaseBytes / 4;
  Case experiment{run};
  crash.recording->judge->Save(&state, experiment);
  std::string packed = crash.recording->pack({crash.journal->start().durable(), ImageOf(played)});
  if (experiment.attachment || packed.size() > kMostBytes) return {};
  for (const char* name : kSettingsBeside) experiment.settings.erase(name);
  experiment.settings.insert({{kKernelSetting, kernel}, {kPlayedSetting, std::move(packed)}});
  return experiment.settings;
}

}  // namespace

Confirmation Confirm(CrashChecker& checker, Defect defect, const CrashChain& chain,
                     const std::string& filesystem, const Monitor& monitor, Case& saved) try {
  CheckedState state = checker.StateOf(defect);
  defect.crash.journal = SinceAllWasSynced(defect.crash, chain);
  if (const char* lacking = WhatImagesLack(defect.crash, state))
    return {false,
            fmt::format(
                "cannot try this on {}: it takes {}, which the copy of an idle image never shows",
                filesystem, lacking)};
  const faults::Journal& journal = *defect.crash.journal;
  const Sequence point = defect.crash.point;
  const faults::Entry* promise = journal.PromiseFrom(point);
  const std::set<faults::EarlyBlocks> early = EarlyBlocksFor(checker, defect);
  // Each try is a point, and the blocks that are written back before it.
  std::vector<std::pair<Sequence, faults::EarlyBlocks>> tries;
  for (const Sequence at :
       std::set{point, promise == nullptr ? point : promise->sequence + 1, journal.next_sequence()})
    tries.emplace_back(at, faults::EarlyBlocks());
  for (const faults::EarlyBlocks& blocks : early) {
    if (!blocks.empty()) tries.emplace(tries.begin() + 1, point, blocks);
  }

  const faults::ScratchDirectory scratch;
  faults::BlockStore in_memory;
  faults::BlockStore& store =
      checker.recording()->store == nullptr ? in_memory : *checker.recording()->store;
  const KernelDisk disk(filesystem, scratch.path(), BytesNeeded(journal));
  // The calls' data is noted in memory.
  const bool is_saved = defect.crash.recording->pack && BytesNeeded(journal) < kMaxCaseBytes;
  faults::PlayedCalls played;
  for (const auto& [at, blocks] : tries) {
    const auto play = [&](const faults::Descriptor& /*mount*/, const faults::Descriptor& root) {
      played = {};
      Play(journal, at, root.get(), blocks, is_saved ? &played : nullptr);
    };
    for (const auto neighbour : KernelDisk::kNeighbours) {
      monitor.StopIfInterrupted();
      state.point = at;
      state.disk =
          faults::DiskState(journal.start().profile(),
                            disk.Crash(journal.start().durable(), play, neighbour, store), at);
      const std::optional<faults::Failure> failure = checker.judge().Check(state).failure;
      if (!failure || failure->kind != defect.failure.kind) continue;
      const std::string words =
          fmt::format("a real {} left this at a power loss before #{}{}{}: {}", filesystem, at,
                      blocks.empty() ? "" : ", once some blocks had been written back early",
                      KernelDisk::kNeighbourWords.at(static_cast<size_t>(neighbour)),
                      failure->seen.empty() ? failure->message : failure->seen);
      const std::string kernel =
          fmt::format("{} {} {}", filesystem, disk.NameOf(neighbour), disk.image_bytes());
      Settings settings =
          is_saved ? ExperimentOf(defect.crash, state, kernel, played, saved.run) : Settings();
      settings[kConfirmationSetting] = words;
      for (const auto& [name, value] : settings)
        saved.settings[std::string(kConfirmedPrefix) + name] = value;
      return {true, words};
    }
  }
  if (early.empty())
    return {false, fmt::format("cannot try this on {}: it takes a write that is torn within a "
                               "block, which the copy of an idle image never shows",
                               filesystem)};
  return {false, fmt::format("not reproduced on a real {}, which does not make it impossible there",
                             filesystem)};
} catch (const std::system_error& error) {
  return {false, fmt::format("cannot try this on {}: {}", filesystem, error.what())};
}

}  // namespace unplug::fuzz
