#include "faults/model/fates.h"

#include <algorithm>
#include <cmath>

namespace unplug::faults {
namespace {

// The numbers first, first + step, ...
struct Series {
  uint64_t At(uint64_t index) const { return first + index * step; }
  bool Has(uint64_t value) const {
    return value >= first && (value - first) % step == 0 && (value - first) / step < count;
  }

  uint64_t first = 0;
  uint64_t step = 1;
  uint64_t count = 0;
};

Series MultiplesBetween(uint64_t step, uint64_t low, uint64_t high) {
  const uint64_t first = low / step * step + step;
  return {first, step, first < high ? (high - first + step - 1) / step : 0};
}

// The lengths strictly between the old and the new one at which the file may end.
Series CutLengths(const Profile& profile, const Pending& operation) {
  // fallocate lengthens a file one extent at a time, on every file system.
  if (operation.entry->kind == Entry::Kind::kResize && !operation.entry->reserved &&
      !profile.partial_truncation)
    return {};
  const auto [low, high] =
      std::minmax(operation.entry->file_length_before, operation.entry->file_length_after);
  return MultiplesBetween(profile.cut_at_any_byte && operation.is_append() ? 1 : kBlockBytes, low,
                          high);
}

// Where a torn append may end, in rising order: at the old length, if it also overwrites, and at
// the block boundaries after that.
class TornCuts {
 public:
  explicit TornCuts(const Entry& write)
      : old_length_(write.file_length_before),
        first_(write.offset < old_length_ ? 1 : 0),
        blocks_(MultiplesBetween(kBlockBytes, std::max(write.offset, old_length_),
                                 write.file_length_after)) {}

  uint64_t count() const { return first_ + blocks_.count; }
  uint64_t At(uint64_t index) const {
    return index < first_ ? old_length_ : blocks_.At(index - first_);
  }
  bool Has(uint64_t length) const {
    return (first_ > 0 && length == old_length_) || blocks_.Has(length);
  }

 private:
  uint64_t old_length_;
  uint64_t first_;
  Series blocks_;
};

// A write as the sectors, or the blocks, that each persist whole or not at all.
class Pieces {
 public:
  Pieces(const Profile& profile, const Entry& write)
      : write_(write), bytes_(profile.torn_blocks ? kSectorBytes : kBlockBytes) {}

  size_t count() const { return CountBefore(write_.end()); }
  size_t CountBefore(uint64_t offset) const {
    return (offset + bytes_ - 1) / bytes_ - write_.offset / bytes_;
  }

  // A length makes it a cut too.
  Harm Keep(const std::vector<bool>& pieces, uint64_t length = 0) const {
    Harm torn{write_.sequence, length == 0 ? Fate::kTorn : Fate::kTornAndCut, length};
    for (size_t sector = 0; sector < SectorCount(write_); ++sector) {
      const size_t piece = PieceOf(sector);
      torn.kept_sectors.push_back(piece < pieces.size() && pieces[piece]);
    }
    return torn;
  }

  bool AreWhole(const std::vector<bool>& sectors) const {
    for (size_t sector = 1; sector < sectors.size(); ++sector) {
      if (PieceOf(sector) == PieceOf(sector - 1) && sectors[sector] != sectors[sector - 1])
        return false;
    }
    return sectors.size() == SectorCount(write_);
  }

  // Adds each set of the pieces before the cut, or of all, from the set with this number on; but
  // not the full one. False if there would be more than `limit` harms.
  bool List(uint64_t length, uint64_t first_set, size_t limit, std::vector<Harm>& all) const {
    std::vector<bool> pieces(length == 0 ? count() : CountBefore(length));
    if (pieces.size() >= 64 || (uint64_t{1} << pieces.size()) - 1 - first_set > limit - all.size())
      return false;
    for (uint64_t set = first_set; set + 1 < uint64_t{1} << pieces.size(); ++set) {
      for (size_t i = 0; i < pieces.size(); ++i) pieces[i] = (set >> i & 1) != 0;
      all.push_back(Keep(pieces, length));
    }
    return true;
  }

  std::vector<bool> Draw(Random& random) const {
    std::vector<bool> kept(random.Between(1, count() - 1), true);
    kept.resize(count(), false);
    const size_t chosen = random.Below(count());
    switch (random.Below(4)) {
      case 0:
        break;
      case 1:
        kept.flip();
        break;
      case 2:
        kept.assign(count(), true);
        kept[chosen] = false;
        break;
      default:
        for (size_t i = 0; i < count(); ++i) kept[i] = random.OneIn(2);
        kept[chosen] = !kept[(chosen + 1) % count()];
    }
    return kept;
  }

 private:
  size_t PieceOf(size_t sector) const {
    return (write_.offset / kSectorBytes + sector) * kSectorBytes / bytes_ - write_.offset / bytes_;
  }

  const Entry& write_;
  uint64_t bytes_;
};

// With none of its pieces, an append that also overwrites is neither lost nor zeroed.
bool CanKeepNoPiece(const Profile& profile, const Pending& operation) {
  return MayEndInZeros(profile, operation) && operation.is_append() &&
         operation.entry->offset / kSectorBytes <
             operation.entry->file_length_before / kSectorBytes;
}

bool IsInStaleBlock(const Pending& write, size_t sector) {
  return (write.entry->offset + sector * kSectorBytes) / kBlockBytes ==
         write.stale_tail->begin / kBlockBytes;
}

// A stale tail shows where its block is not written. Of the write's other sectors, all or none are.
Harm StaleHarm(const Pending& operation, bool keeps_rest) {
  const Entry& entry = *operation.entry;
  Harm stale{entry.sequence, Fate::kStale, entry.file_length_after};
  for (size_t i = 0; entry.kind == Entry::Kind::kWrite && i < SectorCount(entry); ++i)
    stale.kept_sectors.push_back(keeps_rest && !IsInStaleBlock(operation, i));
  return stale;
}

bool IsPossibleTail(const Profile& profile, const Pending& operation, const Harm& stale) {
  const Entry& entry = *operation.entry;
  const bool is_whole = stale.length == entry.file_length_after;
  if (entry.kind != Entry::Kind::kWrite) return is_whole && stale.kept_sectors.empty();
  for (size_t i = 0; i < stale.kept_sectors.size(); ++i) {
    if (stale.kept_sectors[i] && IsInStaleBlock(operation, i)) return false;
  }
  return (is_whole || TornCuts(entry).Has(stale.length)) &&
         Pieces(profile, entry).AreWhole(stale.kept_sectors);
}

}  // namespace

bool MayEndInZeros(const Profile& profile, const Pending& append) {
  return profile.append_zeros || append.length_may_lead;
}

bool Applies(const Profile& profile, const Pending& operation, Fate fate) {
  const Entry& entry = *operation.entry;
  const bool tears =
      entry.kind == Entry::Kind::kWrite && (profile.partial_writes || entry.blocks.size() == 1);
  switch (fate) {
    case Fate::kLost:
      return operation.hold == Pending::Hold::kNone;
    case Fate::kCut:
      return operation.changes_length();
    case Fate::kZeroed:
      // A truncation inside a block zeroes the rest of that block, in place if any write is.
      return operation.changes_length() && !entry.blocks.empty() &&
             (operation.is_append() ? MayEndInZeros(profile, operation) : profile.torn_blocks);
    case Fate::kStale:
      return operation.stale_tail && operation.changes_length() &&
             (!operation.is_append() || MayEndInZeros(profile, operation));
    case Fate::kGarbage:
      return operation.is_append() && profile.append_garbage;
    case Fate::kTornAndCut:
      return tears && operation.is_append() && MayEndInZeros(profile, operation) &&
             TornCuts(entry).count() > 0 && Pieces(profile, entry).count() > 1;
    case Fate::kTorn:
      break;
  }
  return tears && Pieces(profile, entry).count() > 1;
}

size_t SectorCount(const Entry& write) {
  return (write.end() + kSectorBytes - 1) / kSectorBytes - write.offset / kSectorBytes;
}

bool IsPossible(const Profile& profile, const Pending& operation, const Harm& harm) {
  const Entry& entry = *operation.entry;
  if (!Applies(profile, operation, harm.fate)) return false;
  if (harm.fate == Fate::kStale) return IsPossibleTail(profile, operation, harm);
  const bool is_allocated = harm.length != 0 && harm.length == operation.allocated_length;
  if (harm.fate == Fate::kCut) {
    return harm.length == entry.file_length_before || is_allocated ||
           CutLengths(profile, operation).Has(harm.length);
  }
  if (harm.fate == Fate::kTornAndCut && !is_allocated && !TornCuts(entry).Has(harm.length))
    return false;
  return !harm.is_torn() || Pieces(profile, entry).AreWhole(harm.kept_sectors);
}

std::optional<std::vector<Harm>> ListHarms(const Profile& profile, const Pending& operation,
                                           Fate fate, size_t limit) {
  const Entry& entry = *operation.entry;
  const Pieces pieces(profile, entry);
  std::vector<Harm> all;
  if (!Applies(profile, operation, fate)) return all;
  if (fate == Fate::kCut) {
    const Series lengths = CutLengths(profile, operation);
    if (lengths.count >= limit) return std::nullopt;
    all.push_back({entry.sequence, fate, entry.file_length_before});
    for (uint64_t i = 0; i < lengths.count; ++i)
      all.push_back({entry.sequence, fate, lengths.At(i)});
    if (operation.allocated_length != 0)
      all.push_back({entry.sequence, fate, operation.allocated_length});
  } else if (fate == Fate::kStale) {
    all.push_back(StaleHarm(operation, /*keeps_rest=*/false));
    if (entry.blocks.size() > 1) all.push_back(StaleHarm(operation, /*keeps_rest=*/true));
  } else if (fate == Fate::kTornAndCut) {
    for (uint64_t i = 0; i < TornCuts(entry).count(); ++i) {
      if (!pieces.List(TornCuts(entry).At(i), 0, limit, all)) return std::nullopt;
    }
  } else if (fate != Fate::kTorn) {
    all.push_back({entry.sequence, fate});
  } else if (!pieces.List(0, CanKeepNoPiece(profile, operation) ? 0 : 1, limit, all)) {
    return std::nullopt;
  }
  return all;
}

double Log2Harms(const Profile& profile, const Pending& operation, Fate fate) {
  const Entry& entry = *operation.entry;
  if (!Applies(profile, operation, fate)) return -HUGE_VAL;
  if (fate == Fate::kCut) return std::log2(CutLengths(profile, operation).count + 1);
  // The last cut has nearly all of them.
  if (fate == Fate::kTornAndCut)
    return static_cast<double>(
        Pieces(profile, entry).CountBefore(TornCuts(entry).At(TornCuts(entry).count() - 1)));
  if (fate != Fate::kTorn) return 0;
  const auto pieces = static_cast<double>(Pieces(profile, entry).count());
  return pieces + std::log2(1 - std::exp2(1 - pieces));
}

std::optional<Harm> DrawHarm(const Profile& profile, const Pending& operation, Fate fate,
                             Random& random) {
  const Entry& entry = *operation.entry;
  const Pieces pieces(profile, entry);
  if (!Applies(profile, operation, fate)) return std::nullopt;
  if (fate == Fate::kStale) return StaleHarm(operation, /*keeps_rest=*/random.OneIn(2));
  if (fate == Fate::kCut) {
    if (operation.allocated_length != 0 && random.OneIn(2))
      return Harm{entry.sequence, fate, operation.allocated_length};
    const Series lengths = CutLengths(profile, operation);
    const uint64_t index = random.Below(lengths.count + 1);
    return Harm{entry.sequence, fate,
                index == lengths.count ? entry.file_length_before : lengths.At(index)};
  }
  if (fate == Fate::kTornAndCut) {
    const uint64_t length = TornCuts(entry).At(random.Below(TornCuts(entry).count()));
    return pieces.Keep(random.OneIn(2) ? std::vector<bool>() : pieces.Draw(random), length);
  }
  if (fate != Fate::kTorn) return Harm{entry.sequence, fate};
  return pieces.Keep(CanKeepNoPiece(profile, operation) && random.OneIn(8) ? std::vector<bool>()
                                                                           : pieces.Draw(random));
}

}  // namespace unplug::faults
