// What a sync covers where there are several disks, or calls that it has not waited for.
#include <gmock/gmock.h>

#include "faults/model/page_cache.h"
#include "tests/support/small_disk.h"

namespace unplug::faults {
namespace {

// Has the directories "a" and "b", each on the given disk.
class TwoDirectories {
 public:
  TwoDirectories(const Profile& profile, uint8_t disk_of_b)
      : cache_(DiskState(profile, Start(disk_of_b))) {}

  Inode Create(const std::string& directory) {
    const Inode parent = cache_.Find({kRootInode, directory}).value();
    return cache_.Create({{parent, "f"}, directory + "/f"},
                         {.disk = cache_.image().Get(parent).disk});
  }
  void Append(Inode file, uint64_t offset) {
    cache_.Write(file, offset, kBlockBytes, [&](FileContent& content) {
      content.Write(offset, std::vector<uint8_t>(kBlockBytes, 'x'));
    });
  }
  void Sync(Inode inode, SyncScope scope, std::vector<Sequence> misses = {}) {
    cache_.Record({.kind = Entry::Kind::kSync,
                   .inode = inode,
                   .scope = scope,
                   .covers_before = cache_.journal().next_sequence(),
                   .misses = std::move(misses)});
  }
  std::set<std::string> States() const {
    const DiskState disk = testing::EndOf(cache_.journal());
    const std::vector<CrashPlan> plans = AllPowerLosses(disk, {Fault::kLose}, 1000).value();
    std::set<std::string> states;
    for (const CrashPlan& plan : plans)
      states.insert(testing::Show(ApplyCrash(disk, plan).durable(), kBlockBytes));
    return states;
  }

 private:
  static Image Start(uint8_t disk_of_b) {
    Image image;
    for (const auto& [name, disk] : {std::pair("a", uint8_t{1}), std::pair("b", disk_of_b)}) {
      const Inode directory = image.Add({.is_directory = true, .disk = disk});
      image.Edit(kRootInode).entries[name] = directory;
    }
    return image;
  }

  PageCache cache_;
};

using ::testing::ElementsAre;

TEST(SeveralDisks, MetadataKeepsItsOrderOnlyWithinADisk) {
  const auto states = [](uint8_t disk_of_b) {
    TwoDirectories disks(*FindProfile("ext4"), disk_of_b);
    disks.Create("a");
    disks.Create("b");
    return disks.States();
  };
  EXPECT_THAT(states(1), ElementsAre("", "a/f=", "a/f= b/f="));
  EXPECT_THAT(states(2), ElementsAre("", "a/f=", "a/f= b/f=", "b/f="));
}

TEST(SeveralDisks, NoSyncReachesAnotherDisk) {
  for (const SyncScope scope : {SyncScope::kInode, SyncScope::kEverything}) {
    const auto states = [&](uint8_t disk_of_b) {
      TwoDirectories disks(*FindProfile("ext4"), disk_of_b);
      disks.Create("a");
      disks.Sync(disks.Create("b"), scope);
      return disks.States();
    };
    EXPECT_THAT(states(1), ElementsAre("a/f= b/f="));
    EXPECT_THAT(states(2), ElementsAre("a/f= b/f=", "b/f="));
  }
}

TEST(AsynchronousCalls, ASyncCoversALaterWriteAndMissesAnEarlierOne) {
  TwoDirectories disk(kPosix, 1);
  const Inode file = disk.Create("a");
  disk.Sync(file, SyncScope::kEverything);
  disk.Append(file, 0);
  disk.Append(file, kBlockBytes);
  disk.Sync(file, SyncScope::kInode, {2});
  EXPECT_THAT(disk.States(), ElementsAre("a/f=0x", "a/f=xx"));
}

}  // namespace
}  // namespace unplug::faults
