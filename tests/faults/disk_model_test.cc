#include "faults/model/explorer.h"
#include "tests/support/property.h"
#include "tests/support/small_disk.h"

namespace unplug::testing {
namespace {

using faults::Call;
using faults::CrashPlan;
using faults::CrashState;
using faults::Fault;
using faults::InjectedError;
using faults::kPosix;

States Losses(const Workload& workload, size_t unit = faults::kSectorBytes,
              const std::vector<faults::Injection>& injections = {}) {
  return CrashStates(kPosix, {Fault::kLose}, workload, unit, injections);
}

TEST(DiskModel, TheSecondWriteToASectorNeverPersistsWithoutTheFirst) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "aa");
    disk.Write("f", 0, "b");
    disk.Write("f", 1, "c");
  };
  EXPECT_EQ(Losses(workload, 1), (States{"f=aa", "f=ba", "f=bc"}));
}

TEST(DiskModel, ADirectorySyncCoversNamesAndNotData) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Write("f", 0, "a");
    disk.Sync(".");
  };
  EXPECT_EQ(Losses(workload), (States{"f=", "f=a"}));
}

TEST(DiskModel, ASynchronousWriteCoversOnlyItself) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "aa");
    disk.Write("f", 0, "bb");
    disk.Write("f", 1, "c");
    disk.Sync("f", faults::SyncScope::kLastWrite);
  };
  EXPECT_EQ(Losses(workload, faults::kBlockBytes), (States{"f=ac", "f=bc"}));
}

TEST(DiskModel, ARenamePersistsOnlyWithTheCreationOfItsName) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Open("t");
    disk->Rename("t", "f");
  };
  EXPECT_EQ(Losses(workload), (States{"", "t=", "f="}));
}

TEST(DiskModel, ARenameBetweenDirectoriesIsDurableWithTheNewOne) {
  const auto move_and_sync = [](const char* synced) {
    return Losses([&](SmallDisk& disk) {
      disk->MakeDirectory("a");
      disk->MakeDirectory("b");
      disk.Given("a/f", "x");
      disk->Rename("a/f", "b/f");
      disk.Sync(synced);
    });
  };
  EXPECT_EQ(move_and_sync("b"), (States{"b/f=x"}));
  EXPECT_EQ(move_and_sync("a"), (States{"a/f=x", "b/f=x"}));
}

TEST(DiskModel, ARangedSynchronousWriteLeavesAnAppendPastItPending) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk.Write("f", 1, "bb");
    disk.Write("f", 1, "c");
    disk.Sync("f", faults::SyncScope::kLastWrite);
  };
  faults::Profile profile = *faults::FindProfile("btrfs");
  const auto states = [&] {
    return CrashStates(profile, {Fault::kLose, Fault::kTruncate}, workload, faults::kBlockBytes);
  };
  EXPECT_EQ(states(), (States{"f=acb"}));
  profile.ranged_syncs = true;
  EXPECT_EQ(states(), (States{"f=ac", "f=ac0", "f=acb"}));
}

TEST(DiskModel, ADurableFileNeverVanishesInARename) {
  const Workload into_new_directory = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk->MakeDirectory("d");
    disk->Rename("f", "d/f");
  };
  EXPECT_EQ(Losses(into_new_directory), (States{"f=a", "d/f=a"}));
  const Workload name_used_again = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk->Rename("f", "g");
    disk.Open("f");
  };
  EXPECT_EQ(Losses(name_used_again), (States{"f=a", "g=a", "f= g=a"}));
}

TEST(DiskModel, AFileWhoseRemovalIsLostIsBackOnceItsSuccessorHasMovedOn) {
  const Workload workload = [](SmallDisk& disk) {
    disk->MakeDirectory("d");
    disk.Given("f", "a");
    disk->Remove("f");
    disk.Open("f");
    disk->Rename("f", "d/g");
    disk.Sync("d");
  };
  EXPECT_EQ(Losses(workload), (States{"d/g=", "d/g= f=a"}));
}

TEST(DiskModel, OnBtrfsASyncedNameCanGoWithTheUnsyncedFileThatReplacesIt) {
  const auto replace = [](bool sync_both) {
    return CrashStates(*faults::FindProfile("btrfs"), {Fault::kLose}, [&](SmallDisk& disk) {
      disk.Write("f", 0, "a");
      disk.Sync("f");
      disk.Open("t");
      if (sync_both) disk.Sync("t");
      disk->Rename("t", "f");
    });
  };
  EXPECT_TRUE(replace(false).contains(""));
  EXPECT_EQ(replace(true), (States{"f=a t=", "f="}));
}

TEST(DiskModel, AnUnlinkedFileKeepsTakingWrites) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    const faults::Inode inode = disk.Open("f");
    disk->Link("f", "g");
    disk->Remove("f");
    disk->Write(inode, 0, std::array<uint8_t, 1>{'b'});
    disk->Sync(inode, "test");
  };
  EXPECT_EQ(Losses(workload, 1), (States{"", "f=b", "g=b", "f=b g=b"}));
}

TEST(DiskModel, AllocatedSpaceIsZerosAndEndsOnABlock) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk->Allocate(disk.Open("f"), faults::kBlockBytes, 2 * faults::kBlockBytes);
  };
  EXPECT_EQ(CrashStates(kPosix, faults::FaultSet::All(), workload, faults::kBlockBytes),
            (States{"f=a", "f=a0", "f=a00"}));
}

void OverwriteAndSyncTwice(SmallDisk& disk) {
  disk.Given("f", "aa");
  disk.Write("f", 0, "bb");
  disk.Sync("f");
  disk.Sync("f");
}

TEST(DiskModel, AfterAFailedSyncOnlyANewWriteIsSynced) {
  const std::vector<faults::Injection> failure = {{Call::kSync, InjectedError::kIoError, 1, 1}};
  EXPECT_EQ(Losses(OverwriteAndSyncTwice, faults::kBlockBytes, failure), (States{"f=aa", "f=bb"}));
  const Workload rewrite_half = [](SmallDisk& disk) {
    OverwriteAndSyncTwice(disk);
    disk.Write("f", 0, "c");
    disk.Sync("f");
  };
  EXPECT_EQ(Losses(rewrite_half, faults::kBlockBytes, failure), (States{"f=ca", "f=cb"}));
}

TEST(DiskModel, AKillKeepsTheCacheUnlessFailedDataIsEvicted) {
  const faults::DiskState state = EndOf(
      Record(kPosix, OverwriteAndSyncTwice, 1, {{Call::kSync, InjectedError::kIoError, 1, 1}}));
  const faults::DiskState killed = ApplyCrash(state, {CrashPlan::Kind::kKill});
  EXPECT_EQ(Show(killed.Cached(), 1), "f=bb");
  EXPECT_EQ(Show(killed.durable(), 1), "f=aa");
  EXPECT_EQ(Show(ApplyCrash(state, {CrashPlan::Kind::kKillAndEvict}).Cached(), 1), "f=aa");
}

TEST(DiskModel, ADroppedSyncIsALieOnlyWhereItChangesTheState) {
  const faults::DiskState state = EndOf(
      Record(kPosix, OverwriteAndSyncTwice, 1, {{Call::kSync, InjectedError::kDropped, 1, 2}}));
  EXPECT_FALSE(CrashState(state, {}).lied);
  const CrashState lost(state,
                        {.harms = {{state.pending().at(0).entry->sequence, faults::Fate::kLost}}});
  EXPECT_TRUE(lost.lied);
  EXPECT_EQ(lost.faults, faults::FaultSet{Fault::kDropFsync});
}

TEST(DiskModel, AnHonestSyncMakesUpForADroppedOne) {
  EXPECT_EQ(Losses(OverwriteAndSyncTwice, 1, {{Call::kSync, InjectedError::kDropped, 1, 1}}),
            (States{"f=bb"}));
}

TEST(DiskModel, ChopAndRotReachDurableBytes) {
  const faults::DiskState state =
      EndOf(Record(kPosix, [](SmallDisk& disk) { disk.Given("f", "abc"); }));
  const auto after = [&](faults::Damage::Kind kind) {
    const CrashState damaged(
        state, {.damage = {{kind, state.durable().Resolve("f").value(), faults::kSectorBytes}}});
    return Show(damaged.disk.durable(), faults::kSectorBytes) + (damaged.lied ? " lied" : "");
  };
  EXPECT_EQ(after(faults::Damage::Kind::kChop), "f=a lied");
  EXPECT_EQ(after(faults::Damage::Kind::kFlipBit), "f=a?c lied");
  EXPECT_EQ(after(faults::Damage::Kind::kZeroSector), "f=a0c lied");
  EXPECT_EQ(after(faults::Damage::Kind::kTearSector), "f=abc");
}

TEST(DiskModel, AMisplacedPageHoldsItsNeighbour) {
  constexpr size_t kSectorsInPage = faults::Damage::kPageBytes / faults::kSectorBytes;
  const std::string a(kSectorsInPage, 'a');
  const std::string b(kSectorsInPage, 'b');
  const faults::DiskState state =
      EndOf(Record(kPosix, [&](SmallDisk& disk) { disk.Given("f", a + b + "c"); }));
  const auto after = [&](uint64_t offset) {
    const faults::Damage damage{faults::Damage::Kind::kMisplace,
                                state.durable().Resolve("f").value(), offset};
    return Show(CrashState(state, {.damage = damage}).disk.durable(), faults::kSectorBytes);
  };
  EXPECT_EQ(after(7), "f=" + b + b + "c");
  EXPECT_EQ(after(faults::Damage::kPageBytes + 7), "f=" + a + a + "c");
  EXPECT_EQ(after(2 * faults::Damage::kPageBytes), "f=" + a + b + "b");
}

TEST(Explorer, VisitsEachStateOnceForEachSetOfPromises) {
  const faults::Journal journal = Record(kPosix, [](SmallDisk& disk) {
    disk.Write("f", 0, "a");
    disk.Sync("f");
    disk->Promise("saved");
    disk.Sync(".");
  });
  std::multiset<std::string> seen;
  faults::Explorer(std::make_shared<faults::Journal>(journal), {{Fault::kLose}})
      .VisitSample({}, {[&](const CrashState& state, const auto&) {
                     seen.insert((state.point() > 3 ? "promised " : "") +
                                 Show(state.disk.durable(), faults::kSectorBytes));
                     return true;
                   }});
  EXPECT_EQ(seen, (std::multiset<std::string>{"", "f=", "f=a", "promised ", "promised f=a"}));
}

Workload RandomWorkload(uint64_t seed) {
  return [seed](SmallDisk& disk) {
    faults::Random random(seed);
    disk.Given("f", "aa");
    for (char letter = 'b'; letter < 'g'; ++letter) {
      const std::string path = random.OneIn(3) ? "g" : "f";
      switch (random.Below(7)) {
        case 0:
          disk.Sync(random.OneIn(2) ? path : ".");
          break;
        case 1:
          disk->Rename(path, path == "f" ? "g" : "f");
          break;
        case 2:
          disk->Truncate(disk.Open(path), random.Below(4) * faults::kSectorBytes);
          break;
        case 3:
          disk->Remove(path);
          break;
        default:
          disk.Write(path, random.Below(4), std::string(random.Between(1, 2), letter));
      }
    }
  };
}

TEST(DiskModelProperty, PosixAllowsWhateverAnotherProfileAllows) {
  ExpectProperty([](uint64_t seed) {
    // Where btrfs writes a whole block, posix needs a cut as well. Cuts at any byte would only add.
    const States posix =
        CrashStates({.cut_at_any_byte = false}, {Fault::kLose, Fault::kTear, Fault::kTruncate},
                    RandomWorkload(seed));
    for (const faults::Profile& profile : faults::kProfiles) {
      RC_ASSERT(std::ranges::includes(
          posix, CrashStates(profile, {Fault::kLose, Fault::kTear}, RandomWorkload(seed))));
    }
  });
}

TEST(DiskModelProperty, WithNothingLostTheStateIsThePageCache) {
  ExpectProperty([](uint64_t seed) {
    uint64_t cache = 0;
    const faults::DiskState state = EndOf(Record(kPosix, [&](SmallDisk& disk) {
      RandomWorkload(seed)(disk);
      cache = disk->cache().Hash();
    }));
    RC_ASSERT(ApplyCrash(state, {}).durable().Hash() == cache);
    RC_ASSERT(state.Cached().Hash() == cache);
  });
}

TEST(DiskModelProperty, SampledPlansArePermitted) {
  ExpectProperty([](uint64_t seed) {
    faults::Random random(seed);
    const faults::DiskState state =
        EndOf(Record(random.Pick(faults::kProfiles), RandomWorkload(seed)));
    for (const CrashPlan& plan : ChoosePlans(state, faults::FaultSet::All(), 12, random))
      RC_ASSERT(Permits(state, plan));
  });
}

}  // namespace
}  // namespace unplug::testing
