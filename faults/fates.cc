#include "faults/fates.h"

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
  const auto [low, high] =
      std::minmax(operation.entry->file_length_before, operation.entry->file_length_after);
  return MultiplesBetween(profile.cut_at_any_byte && operation.is_append() ? 1 : kBlockBytes, low,
                          high);
}

// Whether any subset of the sectors can persist, and not just the first few blocks.
bool TearsFreely(const Profile& profile, const Pending& operation) {
  const bool one_block = operation.entry->blocks.size() == 1;
  return profile.reordered_overwrites && (profile.append_zeros || !operation.is_append()) &&
         (profile.partial_writes || one_block);
}

// Otherwise: the offsets up to which a write may persist.
Series TearPoints(const Profile& profile, const Entry& write) {
  return profile.partial_writes ? MultiplesBetween(kBlockBytes, write.offset, write.end())
                                : Series();
}

Deviation TornAfter(const Entry& write, uint64_t sectors) {
  Deviation torn{write.sequence, Fate::kTorn, 0, std::vector<bool>(sectors, true)};
  torn.kept_sectors.resize(SectorCount(write), false);
  return torn;
}

Deviation TornAt(const Entry& write, uint64_t offset) {
  return TornAfter(write, offset / kSectorBytes - write.offset / kSectorBytes);
}

bool Applies(const Profile& profile, const Pending& operation, Fate fate) {
  const Entry& entry = *operation.entry;
  switch (fate) {
    case Fate::kLost:
      return true;
    case Fate::kCut:
      return operation.changes_length();
    case Fate::kZeroed:
      return operation.is_append() && profile.append_zeros;
    case Fate::kGarbage:
      return operation.is_append() && profile.append_garbage;
    case Fate::kTorn:
      break;
  }
  if (entry.kind != Entry::Kind::kWrite) return false;
  return TearsFreely(profile, operation) ? SectorCount(entry) > 1
                                         : TearPoints(profile, entry).count > 0;
}

Deviation DrawTear(const Entry& write, Random& random) {
  const size_t sectors = SectorCount(write);
  Deviation torn = TornAfter(write, random.Between(1, sectors - 1));
  std::vector<bool>& kept = torn.kept_sectors;
  const size_t chosen = random.Below(sectors);
  switch (random.Below(4)) {
    case 0:
      break;
    case 1:
      kept.flip();
      break;
    case 2:
      kept.assign(sectors, true);
      kept[chosen] = false;
      break;
    default:
      for (size_t i = 0; i < sectors; ++i) kept[i] = random.OneIn(2);
      kept[chosen] = !kept[(chosen + 1) % sectors];
  }
  return torn;
}

}  // namespace

size_t SectorCount(const Entry& write) {
  return (write.end() + kSectorBytes - 1) / kSectorBytes - write.offset / kSectorBytes;
}

bool IsPossible(const Profile& profile, const Pending& operation, const Deviation& deviation) {
  const Entry& entry = *operation.entry;
  if (!Applies(profile, operation, deviation.fate)) return false;
  if (deviation.fate == Fate::kCut) {
    return deviation.length == entry.file_length_before ||
           CutLengths(profile, operation).Has(deviation.length);
  }
  if (deviation.fate != Fate::kTorn) return true;
  if (TearsFreely(profile, operation)) return deviation.kept_sectors.size() == SectorCount(entry);
  const uint64_t end =
      (entry.offset / kSectorBytes + std::ranges::count(deviation.kept_sectors, true)) *
      kSectorBytes;
  return TearPoints(profile, entry).Has(end) &&
         deviation.kept_sectors == TornAt(entry, end).kept_sectors;
}

std::optional<std::vector<Deviation>> ListDeviations(const Profile& profile,
                                                     const Pending& operation, Fate fate,
                                                     size_t limit) {
  const Entry& entry = *operation.entry;
  std::vector<Deviation> all;
  if (!Applies(profile, operation, fate)) return all;
  if (fate == Fate::kCut) {
    const Series lengths = CutLengths(profile, operation);
    if (lengths.count >= limit) return std::nullopt;
    all.push_back({entry.sequence, fate, entry.file_length_before});
    for (uint64_t i = 0; i < lengths.count; ++i)
      all.push_back({entry.sequence, fate, lengths.At(i)});
  } else if (fate != Fate::kTorn) {
    all.push_back({entry.sequence, fate});
  } else if (TearsFreely(profile, operation)) {
    const size_t sectors = SectorCount(entry);
    if (sectors >= 64 || (uint64_t{1} << sectors) - 2 > limit) return std::nullopt;
    for (uint64_t mask = 1; mask + 1 < uint64_t{1} << sectors; ++mask) {
      all.push_back(TornAfter(entry, 0));
      for (size_t i = 0; i < sectors; ++i) all.back().kept_sectors[i] = (mask >> i & 1) != 0;
    }
  } else {
    const Series points = TearPoints(profile, entry);
    if (points.count > limit) return std::nullopt;
    for (uint64_t i = 0; i < points.count; ++i) all.push_back(TornAt(entry, points.At(i)));
  }
  return all;
}

double Log2Deviations(const Profile& profile, const Pending& operation, Fate fate) {
  if (!Applies(profile, operation, fate)) return -HUGE_VAL;
  if (fate == Fate::kCut) return std::log2(CutLengths(profile, operation).count + 1);
  if (fate != Fate::kTorn) return 0;
  if (!TearsFreely(profile, operation))
    return std::log2(TearPoints(profile, *operation.entry).count);
  const auto sectors = static_cast<double>(SectorCount(*operation.entry));
  return sectors + std::log2(1 - std::exp2(1 - sectors));
}

std::optional<Deviation> DrawDeviation(const Profile& profile, const Pending& operation, Fate fate,
                                       Random& random) {
  const Entry& entry = *operation.entry;
  if (!Applies(profile, operation, fate)) return std::nullopt;
  if (fate == Fate::kCut) {
    const Series lengths = CutLengths(profile, operation);
    const uint64_t index = random.Below(lengths.count + 1);
    return Deviation{entry.sequence, fate,
                     index == lengths.count ? entry.file_length_before : lengths.At(index)};
  }
  if (fate != Fate::kTorn) return Deviation{entry.sequence, fate};
  if (TearsFreely(profile, operation)) return DrawTear(entry, random);
  const Series points = TearPoints(profile, entry);
  return TornAt(entry, points.At(random.Below(points.count)));
}

}  // namespace unplug::faults
