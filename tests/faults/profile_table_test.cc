// One test for each cell of the table of profiles in docs/faults.md.
#include "tests/support/small_disk.h"

namespace unplug::testing {
namespace {

using faults::Fault;

class ProfileTable : public ::testing::TestWithParam<std::string> {
 protected:
  // The states are exactly `always`, and on the named profiles also `sometimes`.
  void ExpectStates(faults::FaultSet faults, const Workload& workload, States always,
                    const States& sometimes, const std::set<std::string>& profiles,
                    size_t unit = faults::kSectorBytes) {
    if (profiles.contains(GetParam())) always.insert(sometimes.begin(), sometimes.end());
    EXPECT_EQ(CrashStates(*faults::FindProfile(GetParam()), faults, workload, unit), always);
  }

  const std::set<std::string> all_but_btrfs_ = {"posix", "ext4", "ext4-writeback", "xfs"};
};

INSTANTIATE_TEST_SUITE_P(Each, ProfileTable,
                         ::testing::Values("posix", "ext4", "ext4-writeback", "xfs", "btrfs"),
                         [](const auto& test) {
                           return test.param == "ext4-writeback" ? "ext4_writeback" : test.param;
                         });

void WriteAcrossBlocks(SmallDisk& disk) {
  disk.Given("f", "aaaaaaaaa");
  disk.Write("f", 7, "bb");
}

void AppendThenCreate(SmallDisk& disk) {
  disk.Given("f", "a");
  disk.Write("f", 1, "b");
  disk.Open("g");
}

void AppendTwoUnits(SmallDisk& disk) {
  disk.Given("f", "a");
  disk.Write("f", 1, "bc");
}

TEST_P(ProfileTable, AWriteOfSeveralBlocksPersistsInPart) {
  ExpectStates({Fault::kLose, Fault::kTear}, WriteAcrossBlocks,
               {"f=aaaaaaaaa", "f=aaaaaaaba", "f=aaaaaaabb", "f=aaaaaaaab"}, {}, {});
}

TEST_P(ProfileTable, OverwritesPersistOutOfOrder) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "aa");
    disk.Write("f", 0, "b");
    disk.Write("f", 1, "c");
  };
  ExpectStates({Fault::kLose}, workload, {"f=aa", "f=ba", "f=bc", "f=ac"}, {}, {},
               faults::kBlockBytes);
}

TEST_P(ProfileTable, AnOverwriteTearsAtASector) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "aa");
    disk.Write("f", 0, "bb");
  };
  ExpectStates({Fault::kLose, Fault::kTear}, workload, {"f=aa", "f=bb"}, {"f=ab", "f=ba"},
               all_but_btrfs_);
}

TEST_P(ProfileTable, ADirectoryOperationPersistsBeforeAnEarlierAppend) {
  ExpectStates({Fault::kLose}, AppendThenCreate, {"f=a", "f=ab", "f=a g=", "f=ab g="}, {}, {});
}

TEST_P(ProfileTable, AnAppendLeavesZeros) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk.Write("f", 1, "b");
  };
  ExpectStates({Fault::kTruncate}, workload, {"f=a", "f=ab"}, {"f=a0"}, all_but_btrfs_, 1);
}

TEST_P(ProfileTable, AnAppendBesideAnotherWriteLeavesZeros) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk.Write("f", 0, "c");
    disk.Write("f", 1, "b");
  };
  ExpectStates({Fault::kTruncate}, workload, {"f=c", "f=cb", "f=c0"}, {}, {}, faults::kBlockBytes);
}

TEST_P(ProfileTable, WhatATruncationCutOffComesBackUntilASync) {
  for (const bool syncs : {false, true}) {
    const States states =
        CrashStates(*faults::FindProfile(GetParam()), {Fault::kTruncate}, [&](SmallDisk& disk) {
          disk.Given("f", "ab");
          disk->Truncate(disk.Open("f"), faults::kSectorBytes);
          if (syncs) disk.Sync("f");
          disk->Truncate(disk.Open("f"), 3 * faults::kSectorBytes);
        });
    EXPECT_EQ(states.contains("f=ab0"), !syncs && GetParam() != "ext4");
  }
}

TEST_P(ProfileTable, ALostAppendLeavesZerosBeforeALaterOne) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk.Write("f", 1, "b");
    disk.Write("f", 2, "c");
  };
  ExpectStates({Fault::kLose}, workload, {"f=a", "f=ab", "f=abc", "f=a0c"}, {}, {},
               faults::kBlockBytes);
}

TEST_P(ProfileTable, WritesToOneBlockPersistOutOfOrder) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "aa");
    disk.Write("f", 0, "b");
    disk.Write("f", 1, "c");
  };
  ExpectStates({Fault::kLose}, workload, {"f=aa", "f=ba", "f=bc"}, {"f=ac"}, all_but_btrfs_);
}

TEST_P(ProfileTable, ATruncationLeavesItsZerosWithoutItsLength) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "ab");
    disk->Truncate(disk.Open("f"), faults::kSectorBytes);
  };
  ExpectStates({Fault::kTruncate}, workload, {"f=a", "f=ab"}, {"f=a0"}, all_but_btrfs_);
}

TEST_P(ProfileTable, AnAppendLeavesZerosUpToABlockInsideIt) {
  const States states = CrashStates(*faults::FindProfile(GetParam()),
                                    {Fault::kTear, Fault::kTruncate}, [](SmallDisk& disk) {
                                      disk.Given("f", "aaaaaaa");
                                      disk.Write("f", 7, "bc");
                                    });
  EXPECT_EQ(states.contains("f=aaaaaaa0"), GetParam() != "btrfs");
}

TEST_P(ProfileTable, FdatasyncLeavesARenamePending) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk->Rename("f", "g");
  };
  for (const bool data_only : {false, true}) {
    faults::Journal journal = Record(*faults::FindProfile(GetParam()), workload);
    journal.Append({.kind = faults::Entry::Kind::kSync,
                    .inode = journal.entries().back()->inode,
                    .data_only = data_only,
                    .covers_before = journal.next_sequence()});
    const size_t states = AllPowerLosses(EndOf(journal), {Fault::kLose}, 10).value().size();
    EXPECT_EQ(states, data_only || GetParam() == "posix" ? 2 : 1);
  }
}

TEST_P(ProfileTable, AnAppendLeavesGarbage) {
  ExpectStates({Fault::kGarbage}, AppendTwoUnits, {"f=abc"}, {"f=a??"},
               {"posix", "ext4-writeback"});
}

TEST_P(ProfileTable, ARenameOverAFilePersistsBeforeTheData) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk.Given("t", "");
    disk.Write("t", 0, "b");
    disk->Rename("t", "f");
  };
  ExpectStates({Fault::kLose}, workload, {"f=a t=", "f=a t=b", "f=b"}, {"f="},
               {"posix", "ext4-writeback", "xfs", "btrfs"});
}

TEST_P(ProfileTable, ARenameOverAFilePersistsWithItsLengthAndWithoutItsData) {
  const States states = CrashStates(*faults::FindProfile(GetParam()),
                                    {Fault::kLose, Fault::kTruncate}, [](SmallDisk& disk) {
                                      disk.Given("f", "a");
                                      disk.Write("t", 0, "b");
                                      disk->Rename("t", "f");
                                      disk.Sync(".");
                                    });
  EXPECT_EQ(states.contains("f=0"), GetParam() != "btrfs");
  EXPECT_EQ(states.contains("f="), GetParam() != "ext4");
}

TEST_P(ProfileTable, ATruncationStopsOnTheWay) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "ab");
    disk->Truncate(disk.Open("f"), 0);
  };
  ExpectStates({Fault::kTruncate}, workload, {"f=", "f=ab"}, {"f=a"}, {"posix", "btrfs"},
               faults::kBlockBytes);
}

TEST_P(ProfileTable, ARenameIsLostAlthoughItsSourceDirectoryWasSynced) {
  const Workload workload = [](SmallDisk& disk) {
    disk->MakeDirectory("d");
    disk.Given("d/f", "a");
    disk->Rename("d/f", "g");
    disk.Sync("d");
  };
  ExpectStates({Fault::kLose}, workload, {"g=a"}, {"d/f=a"}, {"posix"});
}

TEST_P(ProfileTable, ALengthPersistsBeforeAnEarlierRename) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Given("f", "a");
    disk.Given("log", "");
    disk->Rename("f", "g");
    disk.Write("log", 0, "b");
  };
  ExpectStates({Fault::kLose}, workload, {"f=a log=", "g=a log=", "g=a log=b"}, {"f=a log=b"},
               {"posix", "btrfs"});
}

TEST_P(ProfileTable, AModeIsLostBehindALaterRename) {
  faults::PageCache cache(EndOf(
      Record(*faults::FindProfile(GetParam()), [](SmallDisk& disk) { disk.Given("t", "a"); })));
  const faults::Inode file = cache.image().Resolve("t").value();
  cache.SetAccessAndAttributes(file, {.access = {{0755}}});
  cache.Rename({faults::kRootInode, "t"}, {{faults::kRootInode, "f"}, "f"});
  cache.Record(
      {.kind = faults::Entry::Kind::kSync, .covers_before = cache.journal().next_sequence()});
  EXPECT_EQ(EndOf(cache.journal()).durable().Get(file).access.has_value(),
            GetParam() != "posix" && GetParam() != "btrfs");
}

TEST_P(ProfileTable, AnMsyncLeavesTheRestOfAWriteUnsynced) {
  faults::Journal journal = Record(
      *faults::FindProfile(GetParam()),
      [](SmallDisk& disk) {
        disk.Given("f", "aaa");
        disk.Write("f", 0, "bbb");
      },
      faults::kBlockBytes);
  journal.Append({.kind = faults::Entry::Kind::kSync,
                  .inode = journal.entries().back()->inode,
                  .offset = faults::kBlockBytes,
                  .length = faults::kBlockBytes,
                  .scope = faults::SyncScope::kRange,
                  .covers_before = journal.next_sequence()});
  EXPECT_EQ(Show(EndOf(journal).durable(), faults::kBlockBytes),
            GetParam() == "btrfs" ? "f=bbb" : "f=aba");
  EXPECT_EQ(Show(EndOf(journal).Cached(), faults::kBlockBytes), "f=bbb");
}

TEST_P(ProfileTable, DirectoryOperationsPersistOutOfOrder) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Open("x");
    disk.Open("y");
  };
  ExpectStates({Fault::kLose}, workload, {"", "x=", "x= y="}, {"y="}, {"posix", "btrfs"});
}

TEST_P(ProfileTable, ANewFileIsMissingAlthoughItWasSynced) {
  const Workload workload = [](SmallDisk& disk) {
    disk.Write("f", 0, "a");
    disk.Sync("f");
  };
  ExpectStates({Fault::kLose}, workload, {"f=a"}, {""}, {"posix"});
}

TEST_P(ProfileTable, AnAppendIsCutAtAnyByte) {
  States always = {"f=a", "f=abc"};
  if (GetParam() != "btrfs") always.insert("f=a00");
  ExpectStates({Fault::kTruncate}, AppendTwoUnits, always, {"f=ab"}, {"posix"}, 1);
}

TEST(ProfileFlags, ThoseThatEveryProfileSetsStillWork) {
  EXPECT_EQ(CrashStates({.partial_writes = false}, {Fault::kLose, Fault::kTear}, WriteAcrossBlocks),
            (States{"f=aaaaaaaaa", "f=aaaaaaabb"}));
  EXPECT_EQ(CrashStates({.directory_before_append = false}, {Fault::kLose}, AppendThenCreate),
            (States{"f=a", "f=ab", "f=ab g="}));
  const Workload two_writes = [](SmallDisk& disk) {
    disk.Given("f", "aa");
    disk.Write("f", 0, "b");
    disk.Write("f", 1, "c");
  };
  EXPECT_EQ(CrashStates({.reordered_writes = false}, {Fault::kLose}, two_writes),
            (States{"f=aa", "f=ba", "f=bc"}));
}

}  // namespace
}  // namespace unplug::testing
