// What a real kernel leaves on ext4, XFS and Btrfs is a state that the profile allows. Needs root.
// KERNEL_SEQUENCES sets the number of sequences for each file system, and KERNEL_SEED the first.
#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "faults/fates.h"
#include "faults/page_cache.h"
#include "faults/process/kernel_disk.h"
#include "faults/process/scratch_folder.h"

namespace unplug::testing {
namespace {

using faults::CrashPlan;
using faults::Deviation;
using faults::DiskState;
using faults::Entry;
using faults::Fate;
using faults::Image;
using faults::Inode;
using faults::Journal;
using faults::kBlockBytes;
using faults::KernelDisk;
using faults::Profile;

constexpr std::array kFiles = {"a", "b", "c", "d/e", "d/f", "n/g"};
constexpr std::array kFolders = {".", "d", "n"};
constexpr int kMaxWrites = 4;

// File operations, on a disk that starts with the files a, b and d/e.
class Operations {
 public:
  Operations() : cache_(DiskState(faults::kPosix, Start())) {}

  const Journal& journal() const { return cache_.journal(); }

  Inode Open(const std::string& path) {
    const std::optional<Inode> found = Find(path);
    return found ? *found : cache_.Create(PlaceOf(path), {.access = {{0644}}});
  }

  void Write(Inode file, uint64_t offset, uint64_t length) {
    const std::vector<uint8_t> bytes(length, static_cast<uint8_t>('A' + writes_++));
    cache_.Write(file, offset, length,
                 [&](faults::FileContent& content) { content.Write(offset, bytes); });
  }

  void Sync(Inode inode, const char* call, faults::SyncScope scope = faults::SyncScope::kInode) {
    cache_.Record({.kind = Entry::Kind::kSync,
                   .inode = inode,
                   .scope = scope,
                   .data_only = std::string_view(call) == "fdatasync" ||
                                scope == faults::SyncScope::kLastWrite,
                   .covers_before = journal().next_sequence(),
                   .text = call});
  }

  void Rename(const std::string& from, const std::string& to) {
    cache_.Rename(PlaceOf(from).name, PlaceOf(to));
  }

  void AddAny(faults::Random& random) {
    const std::string path = random.Pick(kFiles);
    const std::string other = random.Pick(kFiles);
    if ((path.starts_with("n/") || other.starts_with("n/")) && !Find("n")) {
      cache_.Create(PlaceOf("n"), {.is_directory = true, .access = {{0755}}});
      return;
    }
    const uint64_t choice = random.Below(16);
    if (choice < 6) return AddWrite(Open(path), random);
    if (choice < 8) return Sync(Open(path), random.OneIn(2) ? "fsync" : "fdatasync");
    if (choice == 8) return Sync(Find(random.Pick(kFolders)).value_or(faults::kRootInode), "fsync");
    if (choice == 9) return cache_.Resize(Open(path), random.Below(7) * kBlockBytes / 2);
    const Inode file = Open(path);
    if (choice < 13 && Find(other) != file) return Rename(path, other);
    if (choice == 13 && !Find(other)) return cache_.Link(file, PlaceOf(other));
    if (choice == 14 && random.OneIn(3))
      return Sync(faults::kRootInode, "syncfs", faults::SyncScope::kEverything);
    cache_.Remove(PlaceOf(path));
    if (path.starts_with("n/") && random.OneIn(2)) cache_.Remove(PlaceOf("n"));
  }

 private:
  static Image Start() {
    Image image;
    image.Edit(faults::kRootInode).access = {0755};
    const auto add = [&](Inode parent, const std::string& path, uint64_t length) {
      const Inode inode =
          image.Add({.is_directory = length == 0, .access = {{length == 0 ? 0755U : 0644U}}});
      image.Edit(inode).label = path;
      image.Edit(inode).content.Write(0, std::vector<uint8_t>(length, path.back()));
      return image.Edit(parent).entries[path.substr(path.size() - 1)] = inode;
    };
    add(faults::kRootInode, "a", 3 * kBlockBytes);
    add(faults::kRootInode, "b", 5000);
    add(add(faults::kRootInode, "d", 0), "d/e", kBlockBytes);
    return image;
  }

  std::optional<Inode> Find(const std::string& path) const { return cache_.image().Resolve(path); }

  faults::Place PlaceOf(const std::string& path) const {
    return {{Find(path.substr(0, path.size() - 1)).value(), path.substr(path.size() - 1)}, path};
  }

  void AddWrite(Inode file, faults::Random& random) {
    if (writes_ == kMaxWrites) return;
    const uint64_t end = cache_.image().Get(file).content.length();
    Write(file, random.OneIn(2) ? end : random.Below(8) * kBlockBytes / 2,
          random.Pick(std::array<uint64_t, 4>{100, 4096, 5000, 8192}));
    if (random.OneIn(6)) Sync(file, "O_DSYNC", faults::SyncScope::kLastWrite);
  }

  faults::PageCache cache_;
  int writes_ = 0;
};

// An idle disk has whole blocks, so tears within a block are left out.
std::vector<Deviation> DeviationsOf(const Profile& profile, const faults::Pending& operation) {
  std::vector<Deviation> all;
  for (const Fate fate : {Fate::kLost, Fate::kCut, Fate::kZeroed}) {
    const std::vector<Deviation> some = ListDeviations(profile, operation, fate, SIZE_MAX).value();
    all.insert(all.end(), some.begin(), some.end());
  }
  const Entry& entry = *operation.entry;
  for (uint64_t blocks = 0;
       entry.kind == Entry::Kind::kWrite && blocks + 1 < 1U << entry.blocks.size(); ++blocks) {
    Deviation torn{entry.sequence, Fate::kTorn};
    for (size_t sector = 0; sector < faults::SectorCount(entry); ++sector)
      torn.kept_sectors.push_back(
          (blocks >> (entry.offset % kBlockBytes + sector * faults::kSectorBytes) / kBlockBytes &
           1) != 0);
    if (IsPossible(profile, operation, torn)) all.push_back(torn);
    torn.fate = Fate::kTornAndCut;
    for (torn.length = entry.file_length_before; torn.length < entry.file_length_after;
         torn.length += kBlockBytes - torn.length % kBlockBytes) {
      if (IsPossible(profile, operation, torn)) all.push_back(torn);
    }
  }
  return all;
}

bool Reaches(const DiskState& disk, CrashPlan& plan, size_t next, uint64_t wanted) {
  if (next == disk.pending().size())
    return Permits(disk, plan) && Crash(disk, plan).durable().Hash() == wanted;
  if (Reaches(disk, plan, next + 1, wanted)) return true;
  for (const Deviation& deviation : DeviationsOf(disk.profile(), disk.pending()[next])) {
    plan.deviations.push_back(deviation);
    if (Reaches(disk, plan, next + 1, wanted)) return true;
    plan.deviations.pop_back();
  }
  return false;
}

bool Allows(const Profile& profile, const Journal& journal, const Image& left) {
  DiskState disk(profile, journal.start().durable());
  journal.Advance(disk, journal.next_sequence());
  CrashPlan plan;
  return Reaches(disk, plan, 0, left.Hash());
}

// The same operations, but with each rename as an unlink of the target, a link and an unlink.
Journal WithRenamesApart(const Journal& journal) {
  faults::PageCache cache(journal.start());
  for (const faults::EntryPtr& original : journal.entries()) {
    Entry entry = *original;
    entry.covers_before = cache.journal().next_sequence();
    if (entry.kind == Entry::Kind::kCreate) {
      cache.Create({entry.added, entry.text}, entry.traits);
    } else if (entry.kind == Entry::Kind::kRename) {
      if (entry.replaced) cache.Remove({entry.added, entry.text});
      cache.Record({.kind = Entry::Kind::kLink,
                    .inode = entry.inode,
                    .added = entry.added,
                    .text = entry.text});
      cache.Remove({entry.removed, entry.removed.name});
    } else {
      cache.Record(std::move(entry));
    }
  }
  return cache.journal();
}

// Two lapses of the kernel that docs/faults.md describes: on btrfs a rename can persist in part,
// and on ext4 one can overtake the data that it has started to write.
bool IsKnownLapse(Profile profile, const Journal& journal, const Image& left) {
  if (profile.name == "btrfs") {
    profile.synced_file_missing = true;
    const bool renames =
        std::ranges::count(journal.entries(), Entry::Kind::kRename, &Entry::kind) > 0;
    return renames && Allows(profile, WithRenamesApart(journal), left);
  }
  profile.rename_before_data = true;
  return profile.name == "ext4" && Allows(profile, journal, left);
}

// Each file as runs of equal bytes.
std::string Show(const Image& image) {
  std::string text;
  for (const char* path : kFiles) {
    const faults::FileContent* file = image.FindFile(path);
    if (file == nullptr) continue;
    std::vector<uint8_t> bytes(file->length());
    file->Read(0, bytes);
    text += fmt::format("\n  {}:", path);
    for (auto run = bytes.begin(), end = run; run != bytes.end(); run = end) {
      end = std::find_if(run, bytes.end(), [&](uint8_t byte) { return byte != *run; });
      text += fmt::format(" {}*{}", end - run, static_cast<char>(std::max<uint8_t>(*run, '0')));
    }
  }
  return text + (image.Resolve("n") ? "\n  n/" : "");
}

std::string Show(const Journal& journal) {
  std::string text;
  Image image = journal.start().durable();
  for (const faults::EntryPtr& entry : journal.entries()) {
    Perform(entry, image);
    text += "\n  " + Describe(*entry, image);
  }
  return text;
}

uint64_t Setting(const char* name, uint64_t usual) {
  const char* value = std::getenv(name);
  return value == nullptr ? usual : std::stoull(value);
}

class Kernel : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && std::getenv("CI") == nullptr)
      GTEST_SKIP() << "mounting an image needs root";
    disk_.emplace(GetParam(), scratch_.path(), 0);
  }

  const Profile& profile() const { return *faults::FindProfile(GetParam()); }

  Image Crash(const Journal& journal, KernelDisk::Neighbour neighbour,
              const faults::Meddler& meddle = {}) {
    return disk_->Crash(journal, journal.next_sequence(), neighbour, store_, meddle);
  }

 private:
  faults::ScratchFolder scratch_;
  faults::BlockStore store_{scratch_.path()};
  std::optional<KernelDisk> disk_;
};

INSTANTIATE_TEST_SUITE_P(Each, Kernel, ::testing::Values("ext4", "ext4-writeback", "xfs", "btrfs"),
                         [](const auto& test) {
                           return test.param == "ext4-writeback" ? "ext4_writeback" : test.param;
                         });

TEST_P(Kernel, LeavesAStateThatTheProfileAllows) {
  constexpr std::array<std::pair<const char*, bool Profile::*>, 7> kFlags = {
      {{"partial_writes", &Profile::partial_writes},
       {"reordered_writes", &Profile::reordered_writes},
       {"directory_before_append", &Profile::directory_before_append},
       {"append_zeros", &Profile::append_zeros},
       {"rename_before_data", &Profile::rename_before_data},
       {"reordered_directory", &Profile::reordered_directory},
       {"synced_file_missing", &Profile::synced_file_missing}}};
  std::map<std::string, int> needed;
  uint64_t lapses = 0;
  const uint64_t first = Setting("KERNEL_SEED", 1);
  const uint64_t sequences = Setting("KERNEL_SEQUENCES", 100);
  for (uint64_t seed = first; seed < first + sequences; ++seed) {
    faults::Random random(seed);
    Operations operations;
    for (const uint64_t length = random.Between(3, 10);
         operations.journal().next_sequence() < length;)
      operations.AddAny(random);
    const Journal& journal = operations.journal();

    // As memory pressure would, which the model says can happen at any time.
    std::string written_back;
    const auto write_back = [&](const Entry& entry, int file) {
      if (entry.kind != Entry::Kind::kWrite || !random.OneIn(3)) return;
      const uint64_t block = entry.offset / kBlockBytes + random.Below(entry.blocks.size());
      sync_file_range(file, static_cast<off_t>(block * kBlockBytes), kBlockBytes,
                      SYNC_FILE_RANGE_WRITE_AND_WAIT);
      written_back += fmt::format(" block {} after #{};", block, entry.sequence);
    };
    const size_t neighbour = random.Below(KernelDisk::kNeighbours.size());
    const Image left = Crash(journal, KernelDisk::kNeighbours.at(neighbour), write_back);
    if (!Allows(profile(), journal, left)) {
      ++lapses;
      EXPECT_TRUE(IsKnownLapse(profile(), journal, left))
          << fmt::format("KERNEL_SEED={}{}\nwritten back:{}\nleft{}:{}", seed, Show(journal),
                         written_back, KernelDisk::kNeighbourWords.at(neighbour), Show(left));
      continue;
    }
    for (const auto& [name, flag] : kFlags) {
      Profile stricter = profile();
      if (std::exchange(stricter.*flag, false))
        needed[name] += Allows(stricter, journal, left) ? 0 : 1;
    }
  }
  for (const auto& [name, count] : needed)
    fmt::print("{}: {} was needed by {} sequences\n", GetParam(), name, count);
  fmt::print("{}: {} of {} sequences left a state outside the profile\n", GetParam(), lapses,
             sequences);
  EXPECT_LE(lapses, 1 + sequences / 20);
  // So the sample can tell a profile that is too strict.
  EXPECT_GT(needed["directory_before_append"], 0);
}

TEST_P(Kernel, ShowsWhetherARenameOvertakesItsData) {
  Operations operations;
  const Inode file = operations.Open("c");
  operations.Write(file, 0, 5000);
  operations.Rename("c", "a");
  const Image left = Crash(operations.journal(), KernelDisk::Neighbour::kCommit);
  EXPECT_TRUE(Allows(profile(), operations.journal(), left)) << Show(left);
  // The others start to write the data at the rename, so they seldom show it.
  if (GetParam() != "xfs") return;
  Profile too_strict = profile();
  too_strict.rename_before_data = false;
  EXPECT_FALSE(Allows(too_strict, operations.journal(), left)) << Show(left);
}

}  // namespace
}  // namespace unplug::testing
