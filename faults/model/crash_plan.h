// The disk model: what a crash may do to the pending operations, and the state that it then leaves.
//
// At a power loss each pending operation persists whole, unless it is
//   lost     none of it persists
//   torn     some of a write's sectors persist
//   cut      the file ends inside the range by which it changed the length
//   both     a torn append whose file ends at its old length, or at a block boundary after that
//   zeroed   an append's length persists without its data, or only a truncation's zeros do
//   stale    a greater length persists, over bytes that an unsynced truncation had cut off
//   garbage  an append's length persists, with other files' bytes in the data's place
// and an operation that requires one of these is lost with it. A lying disk may also chop a file,
// damage a sector, or write a page to the wrong place.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "faults/model/disk_state.h"
#include "faults/model/fault.h"

namespace unplug::faults {

enum class Fate : uint8_t { kLost, kTorn, kCut, kZeroed, kGarbage, kTornAndCut, kStale };
inline constexpr std::array kFates = {Fate::kLost,    Fate::kTorn,       Fate::kCut,  Fate::kZeroed,
                                      Fate::kGarbage, Fate::kTornAndCut, Fate::kStale};

Fault FaultOf(Fate fate);

struct Harm {
  bool is_cut() const {
    return fate == Fate::kCut || fate == Fate::kTornAndCut || fate == Fate::kStale;
  }
  bool is_torn() const {
    return fate == Fate::kTorn || fate == Fate::kTornAndCut || fate == Fate::kStale;
  }

  Sequence operation = 0;
  Fate fate{};
  uint64_t length = 0;             // for a cut, which a stale tail may also have
  std::vector<bool> kept_sectors;  // for a tear, from the write's first sector on
};

struct Damage {
  enum class Kind : uint8_t {
    kChop,        // the file ends at the offset
    kFlipBit,     // in the byte at the offset
    kScramble,    // the sector around the offset
    kZeroSector,  // the same
    kTearSector,  // from the offset to the end of its sector, the durable bytes stay
    kMisplace,    // the page around the offset gets the bytes of the page before or after it
  };
  // The page size of most databases, whose checksums cover one page each.
  static constexpr uint64_t kPageBytes = 2 * kBlockBytes;

  // Returns the aligned range around the offset that rot may change.
  uint64_t unit() const { return kind == Kind::kMisplace ? kPageBytes : kSectorBytes; }

  Kind kind{};
  Inode inode{};
  uint64_t offset = 0;
};

inline Fault FaultOf(const Damage& damage) {
  return damage.kind == Damage::Kind::kChop ? Fault::kChop : Fault::kRot;
}

struct CrashPlan {
  enum class Kind : uint8_t {
    kPowerLoss,
    kKill,          // all that is pending stays pending
    kKillAndEvict,  // the same, but the cache forgets data whose fsync failed
  };
  Kind kind = Kind::kPowerLoss;
  std::vector<Harm> harms;  // in journal order, at most one for an operation
  std::optional<Damage> damage;
};

// Adds the losses that the plan's harms force on later operations.
void AddForcedLosses(const DiskState& state, CrashPlan& plan);

// Whether the state's profile permits each of the plan's harms.
bool PermitsEach(const DiskState& state, const CrashPlan& plan);
// Does the same, and also asks whether the plan has all its forced losses.
bool Permits(const DiskState& state, const CrashPlan& plan);

// Returns the disk that the next process finds.
DiskState ApplyCrash(const DiskState& state, const CrashPlan& plan);

// Returns the same plan on a disk that does not lie.
CrashPlan WithoutLies(const DiskState& state, const CrashPlan& plan);
// Whether a part of some file's pending writes is gone while a later part persists.
bool PersistsOutOfOrder(const DiskState& state, const CrashPlan& plan);
// Returns the faults that the plan uses.
FaultSet FaultsOf(const DiskState& state, const CrashPlan& plan);

// Returns the pending operation of this entry, or null.
const Pending* FindPending(const DiskState& state, Sequence sequence);

// Words for what becomes of an operation, and for the rule that allows that.
std::string DescribeFate(const Harm& harm);
const char* RuleFor(const Pending& operation);

// Returns a line for each thing that the crash does, with the rule that allows it.
std::vector<std::string> Describe(const DiskState& state, const CrashPlan& plan);

}  // namespace unplug::faults
