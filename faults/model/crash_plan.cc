#include "faults/model/crash_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>

#include "faults/model/assertion.h"
#include "faults/model/dependencies.h"
#include "faults/model/fates.h"

namespace unplug::faults {
namespace {

bool IsLie(const DiskState& state, const Harm& harm) {
  return harm.fate == Fate::kGarbage || FindPending(state, harm.operation)->sync_dropped;
}

void WriteNoise(FileContent& file, uint64_t offset, uint64_t end, uint64_t seed) {
  end = std::min(end, file.length());
  if (offset >= end) return;
  Random random(seed);
  std::vector<uint8_t> noise(end - offset);
  for (uint8_t& byte : noise) byte = static_cast<uint8_t>(random.Next());
  file.Write(offset, noise);
}

// The sectors of an append that lie wholly within the old length.
std::vector<bool> OverwrittenSectors(const Entry& entry) {
  std::vector<bool> sectors(SectorCount(entry));
  for (size_t i = 0; i < sectors.size(); ++i) {
    sectors[i] = (entry.offset / kSectorBytes + i + 1) * kSectorBytes <= entry.file_length_before;
  }
  return sectors;
}

// Returns whether the operation has fixed the end of its file.
bool PersistInPart(const Profile& profile, const Pending& operation, const Harm& harm,
                   bool may_grow, Image& image) {
  const Entry& entry = *operation.entry;
  if (harm.fate == Fate::kLost) return false;
  const Extent extent = profile.torn_blocks ? Extent::kSectors : Extent::kBlocks;
  const auto end_at = [&](uint64_t length) {
    FileContent& file = image.Edit(entry.inode).content;
    length = std::max(length, operation.durable_length);
    if (length < file.length()) file.Resize(length);
    return true;
  };
  if (harm.fate == Fate::kCut) {
    if (entry.file_length_after > entry.file_length_before)
      Persist(operation, extent, nullptr, may_grow, image);
    return end_at(harm.length);
  }
  if (harm.fate == Fate::kStale) {
    Persist(operation, extent, entry.kind == Entry::Kind::kWrite ? &harm.kept_sectors : nullptr,
            may_grow, image);
    const StaleTail& tail = *operation.stale_tail;
    const uint64_t index = tail.begin / kBlockBytes;
    image.Edit(entry.inode)
        .content.CopyFrom(tail.block, index, tail.begin % kBlockBytes,
                          tail.end - index * kBlockBytes);
    return harm.length < entry.file_length_after && end_at(harm.length);
  }
  if (entry.kind == Entry::Kind::kResize) {
    image.Edit(entry.inode).content.CopyFrom(entry.blocks.at(0), entry.offset / kBlockBytes);
    return false;
  }
  const std::vector<bool> kept =
      harm.kept_sectors.empty() ? OverwrittenSectors(entry) : harm.kept_sectors;
  Persist(operation, extent, &kept, may_grow, image);
  if (harm.fate == Fate::kTornAndCut) return end_at(harm.length);
  if (harm.fate == Fate::kGarbage) {
    WriteNoise(image.Edit(entry.inode).content,
               std::max({entry.offset, entry.file_length_before, operation.durable_length}),
               entry.end(), entry.sequence);
  }
  if (harm.fate != Fate::kTorn || MayEndInZeros(profile, operation) || !operation.is_append())
    return false;
  const uint64_t kept_end =
      (entry.offset / kSectorBytes + (kept.rend() - std::find(kept.rbegin(), kept.rend(), true))) *
      kSectorBytes;
  // Nothing fixes the end: a later write may still persist, past a hole.
  end_at(std::max(kept_end, entry.file_length_before));
  return false;
}

// A file whose removal was lost is hidden by one that takes its name, and is back once that leaves.
class HiddenFiles {
 public:
  void ChangeNames(const Entry& entry, Image& image) {
    const auto& names = image.Get(entry.added.directory).entries;
    if (const auto old = names.find(entry.added.name);
        old != names.end() && old->second != entry.inode && old->second != entry.replaced)
      hidden_.emplace_back(entry.added, old->second);
    faults::ChangeNames(entry, image);
    const auto below = std::find_if(hidden_.rbegin(), hidden_.rend(),
                                    [&](const auto& file) { return file.first == entry.removed; });
    if (below == hidden_.rend() || entry.exchanges) return;
    image.Edit(entry.removed.directory).entries[entry.removed.name] = below->second;
    hidden_.erase(std::prev(below.base()));
  }

 private:
  std::vector<std::pair<DirectoryName, Inode>> hidden_;
};

void Inflict(const Damage& damage, const Image& durable, Image& image) {
  FileContent& file = image.Edit(damage.inode).content;
  if (damage.offset >= file.length()) return;
  const uint64_t begin = damage.offset - damage.offset % damage.unit();
  const uint64_t end = std::min(begin + damage.unit(), file.length());
  std::vector<uint8_t> bytes(end - damage.offset);
  switch (damage.kind) {
    case Damage::Kind::kChop:
      file.Resize(damage.offset);
      break;
    case Damage::Kind::kScramble:
      WriteNoise(file, begin, end, damage.offset);
      break;
    case Damage::Kind::kZeroSector:
      file.WriteZeros(begin, end - begin);
      break;
    case Damage::Kind::kFlipBit:
      file.Read(damage.offset, bytes);
      bytes[0] ^= static_cast<uint8_t>(1U << Mix(0, damage.offset) % 8);
      file.Write(damage.offset, bytes);
      break;
    case Damage::Kind::kTearSector:
      durable.Get(damage.inode).content.Read(damage.offset, bytes);
      file.Write(damage.offset, bytes);
      break;
    case Damage::Kind::kMisplace:
      bytes.resize(end - begin);
      file.Read(begin == 0 ? damage.unit() : begin - damage.unit(), bytes);
      file.Write(begin, bytes);
      break;
  }
}

}  // namespace

const Pending* FindPending(const DiskState& state, Sequence sequence) {
  const auto found =
      std::ranges::lower_bound(state.pending(), sequence, {},
                               [](const Pending& operation) { return operation.entry->sequence; });
  return found != state.pending().end() && found->entry->sequence == sequence ? &*found : nullptr;
}

std::string DescribeFate(const Harm& harm) {
  switch (harm.fate) {
    case Fate::kLost:
      return "lost";
    case Fate::kCut:
      return fmt::format("cut, so that the file ends at {}", harm.length);
    case Fate::kZeroed:
      return "left as zeros";
    case Fate::kGarbage:
      return "left as garbage";
    case Fate::kStale:
      return fmt::format("ends at {}, with old bytes that a truncation had cut off", harm.length);
    case Fate::kTorn:
    case Fate::kTornAndCut:
      break;
  }
  return fmt::format("torn, with {} of {} sectors kept{}",
                     std::ranges::count(harm.kept_sectors, true), harm.kept_sectors.size(),
                     harm.fate == Fate::kTorn ? "" : fmt::format(", and cut at {}", harm.length));
}

const char* RuleFor(const Pending& operation) {
  if (operation.sync_dropped) return "the disk ignored its sync";
  if (operation.fsync_failed) return "its sync failed, and it was not written again";
  if (operation.entry->changes_traits()) return "no fsync of its file covers it";
  return operation.entry->changes_names() ? "no sync of its directory covers it"
                                          : "no sync of its file covers it";
}

Fault FaultOf(Fate fate) {
  constexpr std::array kByFate = {Fault::kLose,    Fault::kTear, Fault::kTruncate, Fault::kTruncate,
                                  Fault::kGarbage, Fault::kTear, Fault::kTruncate};
  return kByFate.at(static_cast<size_t>(fate));
}

void AddForcedLosses(const DiskState& state, CrashPlan& plan) {
  std::vector<Harm> all;
  EarlierOperations incomplete(state.profile());
  auto next = plan.harms.begin();
  for (const Pending& operation : state.pending()) {
    const bool planned = next != plan.harms.end() && next->operation == operation.entry->sequence;
    const bool forced =
        incomplete.ForceLossOf(operation, planned ? std::optional(next->fate) : std::nullopt);
    if (forced || planned) {
      all.push_back(forced ? Harm{operation.entry->sequence, Fate::kLost} : *next);
      incomplete.Add(operation, all.back().fate);
    }
    if (planned) ++next;
  }
  plan.harms = std::move(all);
}

bool PermitsEach(const DiskState& state, const CrashPlan& plan) {
  if (plan.damage && !state.durable().Has(plan.damage->inode)) return false;
  if (plan.kind == CrashPlan::Kind::kKill && !state.profile().failed_data_stays_cached) {
    return std::ranges::none_of(state.pending(), &Pending::fsync_failed);
  }
  return std::ranges::all_of(plan.harms, [&](const Harm& harm) {
    const Pending* operation = FindPending(state, harm.operation);
    return operation != nullptr && IsPossible(state.profile(), *operation, harm);
  });
}

bool Permits(const DiskState& state, const CrashPlan& plan) {
  if (!PermitsEach(state, plan)) return false;
  CrashPlan closed = plan;
  AddForcedLosses(state, closed);
  return std::ranges::equal(plan.harms, closed.harms, {}, &Harm::fate, &Harm::fate);
}

DiskState ApplyCrash(const DiskState& state, const CrashPlan& plan) {
  if (plan.kind != CrashPlan::Kind::kPowerLoss) {
    DiskState after = state;
    if (plan.kind == CrashPlan::Kind::kKillAndEvict) after.EvictAfterFailedFsync();
    return after;
  }
  Image image = state.durable();
  std::vector<Inode> ended;
  HiddenFiles hidden;
  // By disk: the file system's own journal stops at an earlier operation.
  std::bitset<UINT8_MAX + 1> metadata_ended;
  auto next = plan.harms.begin();
  for (const Pending& operation : state.pending()) {
    const Entry& entry = *operation.entry;
    const bool may_grow =
        !metadata_ended[entry.disk] && std::ranges::count(ended, entry.inode) == 0;
    if (next == plan.harms.end() || next->operation != entry.sequence) {
      if (entry.changes_names()) {
        hidden.ChangeNames(entry, image);
        continue;
      }
      // To count as honest, what a dropped sync covered must persist in whole blocks.
      const bool whole_blocks = operation.sync_dropped || !state.profile().torn_blocks;
      Persist(operation, whole_blocks ? Extent::kBlocks : Extent::kSectors, nullptr, may_grow,
              image);
    } else {
      if (PersistInPart(state.profile(), operation, *next, may_grow, image))
        ended.push_back(entry.inode);
      if (next++->fate != Fate::kStale && IsOrderedMetadata(state.profile(), operation))
        metadata_ended.set(entry.disk);
    }
  }
  // Or a harm is out of order, or is for an operation that is not pending.
  UNPLUG_ASSERT(next == plan.harms.end());
  if (plan.damage) Inflict(*plan.damage, state.durable(), image);
  return DiskState(state.profile(), std::move(image), state.next_sequence());
}

CrashPlan WithoutLies(const DiskState& state, const CrashPlan& plan) {
  CrashPlan honest{plan.kind};
  for (const Harm& harm : plan.harms) {
    if (!IsLie(state, harm)) honest.harms.push_back(harm);
  }
  return honest;
}

bool PersistsOutOfOrder(const DiskState& state, const CrashPlan& plan) {
  // By file: where a run of writes, each starting at the end of the last, goes on past a loss.
  std::map<Inode, uint64_t> after_loss;
  auto next = plan.harms.begin();
  for (const Pending& operation : state.pending()) {
    const Entry& entry = *operation.entry;
    const bool whole = next == plan.harms.end() || next->operation != entry.sequence;
    if (!whole && !std::ranges::is_sorted(next->kept_sectors, std::greater())) return true;
    if (!whole) ++next;
    if (entry.kind != Entry::Kind::kWrite) continue;
    const auto loss = after_loss.find(entry.inode);
    if (whole && loss != after_loss.end() && loss->second == entry.offset) return true;
    if (!whole) after_loss[entry.inode] = entry.end();
  }
  return false;
}

FaultSet FaultsOf(const DiskState& state, const CrashPlan& plan) {
  FaultSet faults;
  if (plan.kind != CrashPlan::Kind::kPowerLoss) faults.Add(Fault::kKill);
  for (const Harm& harm : plan.harms) {
    const bool dropped = FindPending(state, harm.operation)->sync_dropped;
    faults.Add(dropped && harm.fate != Fate::kGarbage ? Fault::kDropFsync : FaultOf(harm.fate));
    if (!dropped && harm.fate == Fate::kTornAndCut) faults.Add(Fault::kTruncate);
  }
  if (plan.damage) faults.Add(FaultOf(*plan.damage));
  return faults;
}

std::vector<std::string> Describe(const DiskState& state, const CrashPlan& plan) {
  constexpr std::array kKinds = {
      "the power fails", "the process is killed",
      "the process is killed, and the cache drops the data whose sync failed"};
  std::vector<std::string> lines = {fmt::format(
      "{} before #{}, with {} operation{} unsynced", kKinds.at(static_cast<size_t>(plan.kind)),
      state.next_sequence(), state.pending().size(), state.pending().size() == 1 ? "" : "s")};
  for (const Harm& harm : plan.harms) {
    const Pending& operation = *FindPending(state, harm.operation);
    lines.push_back(fmt::format("#{} {}: {} ({})", harm.operation,
                                Describe(*operation.entry, state.durable()), DescribeFate(harm),
                                RuleFor(operation)));
  }
  if (plan.damage) {
    constexpr std::array kDamages = {"chops the file",
                                     "flips a bit",
                                     "scrambles the sector",
                                     "zeroes the sector",
                                     "tears a write inside the sector",
                                     "puts a neighbour's bytes into the page"};
    lines.push_back(
        fmt::format("the disk {} at {} of {}", kDamages.at(static_cast<size_t>(plan.damage->kind)),
                    plan.damage->offset, state.durable().Get(plan.damage->inode).label));
  }
  return lines;
}

}  // namespace unplug::faults
