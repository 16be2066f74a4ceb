// What a real kernel leaves on ext4, XFS and Btrfs is a state that the profile allows, and what the
// profile allows can be had from the kernel. The calls go through the recorder. Needs root.
// KERNEL_SEQUENCES sets the number of sequences for each file system, and KERNEL_SEED the first.
#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/mount.h>

#include <sstream>

#include "faults/model/fates.h"
#include "faults/model/page_cache.h"
#include "faults/process/recorder.h"
#include "faults/system/kernel_disk.h"
#include "faults/system/scratch_directory.h"
#include "faults/system/tool.h"

namespace unplug::testing {
namespace {

using faults::CrashPlan;
using faults::DiskState;
using faults::Entry;
using faults::Fate;
using faults::Harm;
using faults::Image;
using faults::Inode;
using faults::Journal;
using faults::kBlockBytes;
using faults::KernelDisk;
using faults::Profile;

// The files a, b and d/e.
Image Start() {
  Image image;
  image.Edit(faults::kRootInode).access = {0755};
  const auto add = [&](Inode parent, const std::string& path, uint64_t length) {
    const Inode inode =
        image.Add({.is_directory = length == 0, .access = {{length == 0 ? 0755U : 0644U}}});
    image.Edit(inode).content.Write(0, std::vector<uint8_t>(length, path.back()));
    if (length > 0) image.Edit(inode).attributes = {{"user.tag", "0"}};
    return image.Edit(parent).entries[path.substr(path.size() - 1)] = inode;
  };
  add(faults::kRootInode, "a", 3 * kBlockBytes);
  add(faults::kRootInode, "b", 5000);
  add(add(faults::kRootInode, "d", 0), "d/e", kBlockBytes);
  return image;
}

// An idle disk has whole blocks, so tears within a block are left out.
std::vector<Harm> HarmsOf(const Profile& profile, const faults::Pending& operation) {
  std::vector<Harm> all;
  for (const Fate fate : {Fate::kLost, Fate::kCut, Fate::kZeroed, Fate::kStale}) {
    const std::vector<Harm> some = ListHarms(profile, operation, fate, SIZE_MAX).value();
    all.insert(all.end(), some.begin(), some.end());
  }
  const Entry& entry = *operation.entry;
  std::set<uint64_t> lengths = {entry.file_length_after, operation.allocated_length};
  for (uint64_t length = entry.file_length_before; length < entry.file_length_after;
       length += kBlockBytes - length % kBlockBytes)
    lengths.insert(length);
  for (uint64_t blocks = 0;
       entry.kind == Entry::Kind::kWrite && blocks + 1 < 1U << entry.blocks.size(); ++blocks) {
    Harm torn{entry.sequence, Fate::kTorn};
    for (size_t sector = 0; sector < faults::SectorCount(entry); ++sector)
      torn.kept_sectors.push_back(
          (blocks >> (entry.offset % kBlockBytes + sector * faults::kSectorBytes) / kBlockBytes &
           1) != 0);
    if (IsPossible(profile, operation, torn)) all.push_back(torn);
    for (const Fate fate : {Fate::kTornAndCut, Fate::kStale}) {
      torn.fate = fate;
      for (const uint64_t length : lengths) {
        torn.length = length;
        if (IsPossible(profile, operation, torn)) all.push_back(torn);
      }
    }
  }
  return all;
}

// A time that utimes has set must be the kernel's too, once nothing of its file is unsynced. Any
// other may be one of several.
bool AreAlike(const DiskState& disk, const Image& model, Inode inode, const Image& real,
              Inode other) {
  const faults::Node& one = model.Get(inode);
  const faults::Node& two = real.Get(other);
  const bool is_settled = std::ranges::none_of(
      disk.pending(),
      [&](const faults::Pending& operation) { return operation.entry->inode == inode; });
  if (is_settled && one.is_file() && one.modified && one.modified->is_explicit &&
      one.modified->nanoseconds != two.modified->nanoseconds)
    return false;
  return one.access == two.access && one.attributes == two.attributes &&
         one.is_directory == two.is_directory &&
         model.ContentHash(inode) == real.ContentHash(other) &&
         std::ranges::equal(one.entries, two.entries, [&](const auto& mine, const auto& theirs) {
           return mine.first == theirs.first &&
                  AreAlike(disk, model, mine.second, real, theirs.second);
         });
}

bool Reaches(const DiskState& disk, CrashPlan& plan, size_t next, const Image& left) {
  if (next == disk.pending().size())
    return Permits(disk, plan) && AreAlike(disk, ApplyCrash(disk, plan).durable(),
                                           faults::kRootInode, left, faults::kRootInode);
  if (Reaches(disk, plan, next + 1, left)) return true;
  for (const Harm& harm : HarmsOf(disk.profile(), disk.pending()[next])) {
    plan.harms.push_back(harm);
    if (Reaches(disk, plan, next + 1, left)) return true;
    plan.harms.pop_back();
  }
  return false;
}

bool Allows(const Profile& profile, const Journal& journal, const Image& left) {
  DiskState disk(profile, journal.start().durable());
  journal.Advance(disk, journal.next_sequence());
  CrashPlan plan;
  return Reaches(disk, plan, 0, left);
}

// The same operations, but with each rename as the removals and the links that it is made of.
Journal WithRenamesApart(const Journal& journal) {
  Journal apart(journal.start());
  const auto unlink = [&](Inode inode, const faults::DirectoryName& name) {
    apart.Append({.kind = Entry::Kind::kUnlink, .inode = inode, .removed = name});
  };
  const auto link = [&](Inode inode, const faults::DirectoryName& name) {
    apart.Append({.kind = Entry::Kind::kLink, .inode = inode, .added = name});
  };
  for (const faults::EntryPtr& original : journal.entries()) {
    Entry entry = *original;
    entry.covers_before = apart.next_sequence();
    if (entry.kind != Entry::Kind::kRename && !entry.replaced) {
      apart.Append(std::move(entry));
      continue;
    }
    if (entry.replaced) unlink(*entry.replaced, entry.added);
    link(entry.inode, entry.added);
    if (entry.kind == Entry::Kind::kRename) unlink(entry.inode, entry.removed);
    if (entry.exchanges) link(*entry.replaced, entry.removed);
  }
  return apart;
}

// On btrfs a rename can persist in part. No program can guard against that, so no profile has it.
bool IsHalfDoneRename(Profile profile, const Journal& journal, const Image& left) {
  profile.synced_file_missing = true;
  const Journal apart = WithRenamesApart(journal);
  return profile.name == "btrfs" && apart.entries().size() > journal.entries().size() &&
         Allows(profile, apart, left);
}

// Each file as runs of equal bytes.
std::string Show(const Image& image, Inode directory = faults::kRootInode,
                 const std::string& prefix = "") {
  std::string text;
  for (const auto& [name, inode] : image.Get(directory).entries) {
    const faults::Node& node = image.Get(inode);
    text += fmt::format("\n  {}{} ({:o} {}:{}", prefix, name, node.access->mode, node.access->owner,
                        node.access->group);
    for (const auto& [attribute, value] : node.attributes)
      text += fmt::format(" {}={}", attribute, value);
    text += "):";
    std::vector<uint8_t> bytes(node.content.length());
    node.content.Read(0, bytes);
    for (auto run = bytes.begin(), end = run; run != bytes.end(); run = end) {
      end = std::find_if(run, bytes.end(), [&](uint8_t byte) { return byte != *run; });
      text += fmt::format(" {}*{}", end - run, static_cast<char>(std::max<uint8_t>(*run, '0')));
    }
    text += Show(image, inode, prefix + name + '/');
  }
  return text;
}

std::string Show(const faults::ProcessRecording& recording) {
  std::string text;
  for (const faults::EntryPtr& entry : recording.journal.entries()) {
    const faults::Origin& origin = recording.origins[entry->sequence];
    text += fmt::format("\n  {} [{}]", Describe(*entry, origin.file), origin.call);
  }
  return text;
}

uint64_t Setting(const char* name, uint64_t usual) {
  const char* value = std::getenv(name);
  return value == nullptr ? usual : std::stoull(value);
}

struct Observation {
  faults::ProcessRecording recording;
  Image left;
};

class Kernel : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && std::getenv("CI") == nullptr)
      GTEST_SKIP() << "mounting an image needs root";
    // The recorder needs a path to the mount. Nobody else sees that, and it ends with this process.
    ASSERT_TRUE(unshare(CLONE_NEWNS) == 0 &&
                mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0);
    mkdir(mount_point_.c_str(), 0755);
    disk_.emplace(GetParam(), scratch_.path(), 0);
  }

  const Profile& profile() const { return *faults::FindProfile(GetParam()); }

  // Records the command on a new file system, and then cuts the power.
  Observation Observe(const faults::Command& command, KernelDisk::Neighbour neighbour) {
    std::optional<faults::ProcessRecording> recording;
    const auto record = [&](const faults::Descriptor& root, const faults::Descriptor& /*disk*/) {
      faults::Checked(
          move_mount(root.get(), "", AT_FDCWD, mount_point_.c_str(), MOVE_MOUNT_F_EMPTY_PATH),
          "mount");
      faults::Recorder recorder(
          {.exec_context = {mount_point_ + "/disk"}, .profile = &profile(), .stacks = nullptr},
          store_);
      const faults::Recorder::Process process =
          recorder.Start(command, faults::Recorder::Role::kSilent);
      while (!recorder.StatusOf(process)) recorder.Work(std::chrono::milliseconds(100));
      EXPECT_EQ(recorder.StatusOf(process), 0) << recorder.messages();
      recording = recorder.Finish();
      umount2(mount_point_.c_str(), MNT_DETACH);
    };
    Image left = disk_->Crash(Start(), record, neighbour, store_);
    return {std::move(recording.value()), std::move(left)};
  }

  // Returns what the kernel leaves of the file at `path`, or "gone". The profile must allow that.
  std::string Left(const std::string& python, KernelDisk::Neighbour neighbour,
                   const std::string& path) {
    const std::string code =
        "import ctypes, mmap, os\nlibc = ctypes.CDLL(None)\nW = os.O_RDWR | os.O_CREAT\n" + python;
    const auto [recording, left] =
        Observe({"/usr/bin/python3", {"python3", "-BISc", code}}, neighbour);
    EXPECT_TRUE(Allows(profile(), recording.journal, left))
        << Show(recording) << "\nleft:" << Show(left);
    const std::string shown = Show(left) + '\n';
    const size_t start = shown.find("\n  " + path + " (");
    if (start == std::string::npos) return "gone";
    const size_t mode = shown.find('(', start);
    return shown.substr(mode, shown.find('\n', mode) - mode);
  }

 private:
  faults::ScratchDirectory scratch_;
  const std::string mount_point_ = scratch_.path() + "/mount";
  faults::BlockStore store_{scratch_.path()};
  std::optional<KernelDisk> disk_;
};

INSTANTIATE_TEST_SUITE_P(Each, Kernel, ::testing::Values("ext4", "ext4-writeback", "xfs", "btrfs"),
                         [](const auto& test) {
                           return test.param == "ext4-writeback" ? "ext4_writeback" : test.param;
                         });

TEST(RandomCalls, AreAllThatTheRecorderKnows) {
  // The first two write only to pipes. Reads change nothing, and each asynchronous request is
  // recorded as one of the plain calls.
  std::set<std::string> made = {
      "vmsplice", "tee",       "read",           "readv",          "pread64",          "preadv",
      "preadv2",  "io_submit", "io_uring_setup", "io_uring_enter", "io_uring_register"};
  std::istringstream names(faults::RunTool({UNPLUG_RANDOM_CALLS, {"random_calls"}}).messages);
  for (std::string name; names >> name;) made.insert(name);
  EXPECT_THAT(faults::KnownCalls(), ::testing::IsSubsetOf(made));
}

TEST_P(Kernel, LeavesAStateThatTheProfileAllows) {
  constexpr std::array<std::pair<const char*, bool Profile::*>, 13> kFlags = {
      {{"partial_writes", &Profile::partial_writes},
       {"reordered_writes", &Profile::reordered_writes},
       {"directory_before_append", &Profile::directory_before_append},
       {"append_zeros", &Profile::append_zeros},
       {"rename_before_data", &Profile::rename_before_data},
       {"rename_before_blocks", &Profile::rename_before_blocks},
       {"reordered_metadata", &Profile::reordered_metadata},
       {"partial_truncation", &Profile::partial_truncation},
       {"stale_tails", &Profile::stale_tails},
       {"source_sync_misses_rename", &Profile::source_sync_misses_rename},
       {"ranged_syncs", &Profile::ranged_syncs},
       {"sync_flag_ignored", &Profile::sync_flag_ignored},
       {"synced_file_missing", &Profile::synced_file_missing}}};
  std::map<std::string, int> needed;
  uint64_t lapses = 0;
  const uint64_t first = Setting("KERNEL_SEED", 1);
  const uint64_t sequences = Setting("KERNEL_SEQUENCES", 100);
  for (uint64_t seed = first; seed < first + sequences; ++seed) {
    const size_t neighbour = faults::Mix(1, seed) % KernelDisk::kNeighbours.size();
    const auto [recording, left] =
        Observe({UNPLUG_RANDOM_CALLS, {"random_calls", std::to_string(seed)}},
                KernelDisk::kNeighbours.at(neighbour));
    const Journal& journal = recording.journal;
    if (!Allows(profile(), journal, left)) {
      ++lapses;
      EXPECT_TRUE(IsHalfDoneRename(profile(), journal, left))
          << fmt::format("KERNEL_SEED={}{}\nleft{}:{}", seed, Show(recording),
                         KernelDisk::kNeighbourWords.at(neighbour), Show(left));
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

// Each of the rest gets from the kernel one kind of state, or one guarantee, that the profiles
// have.

constexpr auto kIdle = KernelDisk::Neighbour::kIdle;
constexpr auto kCommit = KernelDisk::Neighbour::kCommit;

TEST_P(Kernel, LetsARenameOvertakeItsData) {
  const std::string left =
      Left("os.write(os.open('c', W, 0o644), b'A' * 5000); os.rename('c', 'a')", kCommit, "a");
  // The others start to write the data at the rename, so they seldom show it.
  EXPECT_TRUE(GetParam() != "xfs" || left == "(644 0:0):") << left;
}

TEST_P(Kernel, LetsARenameOvertakeDataInReservedBlocks) {
  const std::string left = Left(
      "f = os.open('c', W, 0o644); os.posix_fallocate(f, 0, 8192); os.write(f, b'A' * 8192); "
      "os.rename('c', 'a')",
      kCommit, "a");
  EXPECT_TRUE(GetParam() == "btrfs" || left == "(644 0:0): 8192*0") << left;
}

TEST_P(Kernel, LetsAnExchangeOvertakeItsData) {
  EXPECT_EQ(
      Left("os.write(os.open('c', W, 0o644), b'A'); libc.renameat2(-100, b'c', -100, b'a', 2)",
           kCommit, "a"),
      "(644 0:0):");
}

TEST_P(Kernel, BringsBackWhatATruncationCutOffButInOrderedMode) {
  const std::string left = Left("os.truncate('a', 2048); os.truncate('a', 8192)", kCommit, "a");
  // The other two write the zeros as the file grows. They need an append, as in the sequences.
  if (GetParam().starts_with("ext4")) {
    EXPECT_THAT(left,
                ::testing::EndsWith(GetParam() == "ext4" ? ": 2048*a 6144*0" : ": 4096*a 4096*0"));
  }
}

TEST_P(Kernel, LetsAnOverwriteTakeAlongTheLengthOfAnAppendOnBtrfs) {
  const std::string left = Left(
      "f = os.open('a', W); os.write(f, b'A' * 4096); os.pwrite(f, b'B' * 4096, 12288)\n"
      "libc.sync_file_range(f, ctypes.c_long(0), ctypes.c_long(4096), 7)",
      kCommit, "a");
  EXPECT_TRUE(GetParam() != "btrfs" || left.ends_with(": 4096*A 8192*a 4096*0")) << left;
}

TEST_P(Kernel, SyncsOnlyTheRangeOfAnMsync) {
  const std::string write =
      "f = os.open('a', W); os.posix_fadvise(f, 0, 0, 4); [os.write(f, b'A' * 4096) for _ in "
      "range(3)]\n";
  EXPECT_THAT(Left(write + "mmap.mmap(f, 0).flush(4096, 4096)", kIdle, "a"),
              ::testing::EndsWith(GetParam() == "btrfs" ? ": 12288*A" : ": 4096*a 4096*A 4096*a"));
  EXPECT_THAT(Left(write + "mmap.mmap(f, 0).flush(4096, 0)", kIdle, "a"),
              ::testing::EndsWith(": 12288*a"));
  EXPECT_THAT(
      Left(
          write +
              "libc.mmap.restype = ctypes.c_void_p; g = os.open('a', os.O_RDONLY)\n"
              "assert libc.msync(ctypes.c_void_p(libc.mmap(None, 4096, 1, 1, g, 0)), 4096, 4) == 0",
          kIdle, "a"),
      ::testing::EndsWith(": 12288*a"));
}

TEST_P(Kernel, LosesAModeAndAnAttributeUntilAnFsync) {
  const std::string change = "os.chmod('b', 0o600); os.setxattr('b', 'user.tag', b'1'); ";
  EXPECT_EQ(Left(change, kIdle, "b"), "(644 0:0 user.tag=0): 5000*b");
  EXPECT_EQ(Left(change + "os.fsync(os.open('b', W))", kIdle, "b"), "(600 0:0 user.tag=1): 5000*b");
}

TEST_P(Kernel, HeedsASynchronousDirectoryOnlyOnExt4) {
  const std::string flag =
      "d = os.open('d', 0); flags = ctypes.c_int(); libc.ioctl(d, 0x80086601, "
      "ctypes.byref(flags))\n"
      "flags.value |= 0x10000; libc.ioctl(d, 0x40086602, ctypes.byref(flags)); os.unlink('d/e')";
  EXPECT_EQ(Left(flag, kIdle, "d/e") == "gone", GetParam().starts_with("ext4"));
}

TEST_P(Kernel, KeepsARenameOnceItsSourceDirectoryIsSynced) {
  EXPECT_NE(Left("os.rename('d/e', 'c'); os.fsync(os.open('d', 0))", kIdle, "c"), "gone");
}

TEST_P(Kernel, KeepsARenameBeforeASyncedAppendOnlyWithOneJournal) {
  EXPECT_EQ(
      Left("os.rename('a', 'c'); f = os.open('b', W | os.O_APPEND); os.write(f, b'A'); os.fsync(f)",
           kIdle, "c") == "gone",
      GetParam() == "btrfs");
}

}  // namespace
}  // namespace unplug::testing
