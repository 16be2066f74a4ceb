// Each system call that changes a file, made by a real program, comes out as the right entries.
#include "faults/process/recorder.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>

#include "faults/system/scratch_directory.h"

namespace unplug::testing {
namespace {

using faults::Command;
using faults::Recorder;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using Lines = std::vector<std::string>;

// The disk starts with the file f, which holds 8,192 bytes and is open as `f`.
class Recorded : public ::testing::Test {
 protected:
  Recorded() {
    mkdir(disk_.c_str(), 0700);
    std::ofstream(disk_ + "/f") << std::string(8192, 'f');
  }

  // `meanwhile` runs after the program, and before the journal is checked.
  faults::ProcessRecording Record(
      const Command& command, const std::function<void()>& meanwhile = [] {}) {
    Recorder recorder({{disk_}}, store_);
    const Recorder::Process process = recorder.Start(command, Recorder::Role::kCommand);
    while (!recorder.StatusOf(process)) recorder.Work(std::chrono::milliseconds(100));
    EXPECT_EQ(recorder.StatusOf(process), 0) << recorder.messages();
    meanwhile();
    return recorder.Finish();
  }

  static Command Python(const std::string& code) {
    return {"/usr/bin/python3",
            {"python3", "-BISc",
             "import ctypes, mmap, os, threading\nlibc = ctypes.CDLL(None, use_errno=True)\n"
             "f = os.open('f', os.O_RDWR)\n" +
                 code}};
  }

  // Without the promise of the exit.
  Lines Entries(const Command& command) {
    const faults::ProcessRecording recording = Record(command);
    Lines lines;
    for (size_t at = 0; at + 1 < recording.origins.size(); ++at)
      lines.push_back(Describe(recording.journal.At(at), recording.origins[at].file));
    return lines;
  }

  const std::string& disk() const { return disk_; }

 private:
  faults::ScratchDirectory scratch_;
  std::string disk_ = scratch_.path() + "/disk";
  faults::BlockStore store_{scratch_.path()};
};

TEST_F(Recorded, EveryFormOfWriteHasItsOffset) {
  EXPECT_THAT(
      Entries(Python(R"(
os.write(f, b'a')
os.writev(os.dup(f), [b'bb', b'c'])
os.pwrite(f, b'dddd', 100)
os.pwritev(f, [b'e'], 200)
os.pwritev(f, [b'gg'], -1, os.RWF_HIPRI)
os.pwritev(f, [b'hhh'], 0, os.RWF_APPEND)
os.pwrite(os.open('f', os.O_WRONLY | os.O_APPEND), b'i', 0))")),
      ElementsAre("write 1 bytes at 0 of f", "write 3 bytes at 1 of f", "write 4 bytes at 100 of f",
                  "write 1 bytes at 200 of f", "write 2 bytes at 4 of f",
                  "write 3 bytes at 8192 of f", "write 1 bytes at 8195 of f"));
}

TEST_F(Recorded, CopiesAreWrites) {
  EXPECT_THAT(Entries(Python(R"(
g = os.open('g', os.O_WRONLY | os.O_CREAT, 0o200)
os.sendfile(g, f, 0, 10)
os.copy_file_range(f, g, 20, 0, 5000)
r, w = os.pipe()
threading.Timer(0.05, lambda: (os.pwrite(f, b'x', 1), os.write(w, b'pipe'))).start()
os.splice(r, g, 4))")),
              ElementsAre("create g", "write 10 bytes at 0 of g", "write 20 bytes at 5000 of g",
                          "write 1 bytes at 1 of f", "write 4 bytes at 10 of g"));
}

TEST_F(Recorded, TruncatingAndAllocatingResize) {
  EXPECT_THAT(Entries(Python(R"(
libc.fallocate(f, 3, ctypes.c_long(4096), ctypes.c_long(4096))
os.posix_fallocate(f, 0, 20000)
os.ftruncate(f, 100)
os.truncate('f', 50)
os.open('f', os.O_WRONLY | os.O_TRUNC))")),
              ElementsAre("write 4096 bytes at 4096 of f", "clear a range up to 8192 of f",
                          "reserve 20000 bytes at 0 of f", "resize f from 8192 to 20000 bytes",
                          "resize f from 20000 to 100 bytes", "resize f from 100 to 50 bytes",
                          "resize f from 50 to 0 bytes"));
}

TEST_F(Recorded, NamesAreFollowedThroughDescriptorsAndSymlinks) {
  EXPECT_THAT(Entries(Python(R"(
os.mkdir('d')
d = os.open('d', os.O_RDONLY)
os.symlink('d/new', 'l')
os.open('l', os.O_CREAT)
os.rename('d', 'e')
os.link('f', 'g', dst_dir_fd=d)
assert libc.renameat2(-100, b'l', d, b'new', 2) == 0
os.chmod('f', 0o400)
os.mkfifo('fifo')
os.chdir('e')
os.unlink('../f')
os.write(f, b'still open'))")),
              ElementsAre("mkdir d", "symlink l to d/new", "create d/new", "rename d to e",
                          "link e/g", "exchange l and e/new", "set the mode or owner of e/g",
                          "unlink f", "write 10 bytes at 0 of e/g"));
}

TEST_F(Recorded, AFileWithNoNameIsWrittenAndThenLinked) {
  EXPECT_THAT(Entries(Python(R"(
t = os.open('.', os.O_TMPFILE | os.O_WRONLY)
os.write(t, b'a')
assert libc.linkat(-100, b'/proc/self/fd/%d' % t, -100, b'g', 0x400) == 0)")),
              ElementsAre("create a file with no name", "write 1 bytes at 0 of a file with no name",
                          "link g"));
}

TEST_F(Recorded, EveryFormOfSyncIsSeenAndNothingElseIsOne) {
  EXPECT_THAT(Entries(Python(R"(
os.fsync(f)
os.fdatasync(os.open('.', os.O_RDONLY))
os.write(os.open('f', os.O_WRONLY | os.O_DSYNC), b'a')
os.pwritev(f, [b'b'], 0, os.RWF_SYNC)
libc.sync_file_range(f, ctypes.c_long(0), ctypes.c_long(0), 7)
assert libc.fsync(os.open('f', os.O_PATH)) == -1
libc.syncfs(f))")),
              ElementsAre("sync f (fsync)", "sync . (fdatasync)", "write 1 bytes at 0 of f",
                          "sync f (a synchronous write)", "write 1 bytes at 0 of f",
                          "sync f (a synchronous write)", "sync everything (syncfs)"));
}

TEST_F(Recorded, StoresThroughAMappingComeBeforeTheNextBarrierOrPromise) {
  const faults::ProcessRecording recording = Record(Python(R"(
m = mmap.mmap(f, 0)
m[0] = m[4096] = 1
m.flush(4096, 4096)
m[4097] = 2
print('stored'))"));
  faults::DiskState disk = recording.journal.start();
  recording.journal.Advance(disk, recording.journal.next_sequence());
  Lines pending;
  for (const faults::Pending& operation : disk.pending())
    pending.push_back(Describe(*operation.entry, "f") + " #" +
                      std::to_string(operation.entry->sequence));
  EXPECT_THAT(pending,
              ElementsAre("write 4096 bytes at 0 of f #0", "write 4096 bytes at 4096 of f #3"));
  EXPECT_EQ(recording.journal.At(4).text, "stored");
}

TEST_F(Recorded, AMappingThatBecomesWritableLaterIsSeen) {
  EXPECT_THAT(Entries(Python(R"(
libc.mmap.restype = ctypes.c_void_p
at = ctypes.c_void_p(libc.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_SHARED, f, ctypes.c_long(0)))
libc.mprotect(at, 4096, mmap.PROT_WRITE)
ctypes.memset(at, 1, 1))")),
              ElementsAre("write 4096 bytes at 0 of f"));
}

TEST_F(Recorded, ThreadsAndProcessesThatShareAFileLoseNoWrite) {
  const Lines entries = Entries(Python(R"(
child = os.fork()
threads = [threading.Thread(target=lambda i=i: [os.write(f, b'%d' % i * 99) for _ in range(50)]) for i in range(3)]
[t.start() for t in threads]
[t.join() for t in threads]
if child:
    os.wait()
    threading.Thread(target=os.execv, args=('/bin/sh', ['sh', '-c', 'echo > g'])).start())"));
  EXPECT_EQ(entries.size(), 302);
  EXPECT_THAT(entries, Contains("write 99 bytes at 29601 of f"));
}

TEST_F(Recorded, AWriterThatIsKilledInACallLeavesAJournalThatMatches) {
  EXPECT_THAT(Entries(Python(R"(
for round in range(5):
    r, w = os.pipe()
    child = os.fork()
    while not child:
        os.pwrite(f, os.urandom(100) * 20000, 0)
        os.write(w, b'.')
    os.read(r, 1)
    threading.Event().wait(0.02)
    os.kill(child, 9)
    os.wait())")),
              Contains(HasSubstr("at 0 of f")));
}

TEST_F(Recorded, AStaticProgramIsFollowed) {
  EXPECT_THAT(Entries({"/bin/busybox", {"sh", "-c", "echo a > g; mv g h; echo b"}}),
              ElementsAre("create g", "write 2 bytes at 0 of g", "rename g to h", "promise: b"));
}

TEST_F(Recorded, ALineIsAPromiseOnceItsNewlineIsWritten) {
  EXPECT_THAT(
      Entries(Command::Shell("printf a; : > g; printf 'b\\nc\\nd' > /dev/stdout; echo e >&2")),
      ElementsAre("create g", "promise: ab", "promise: c", "promise: d"));
}

TEST_F(Recorded, ALastLineWithNoNewlineIsAPromiseFromWhenItWasPrinted) {
  EXPECT_THAT(Entries(Command::Shell("printf saved; : > g")),
              ElementsAre("promise: saved", "create g"));
  EXPECT_THAT(Entries(Command::Shell("printf '...\\033[0m'; : > h")), ElementsAre("create h"));
}

TEST_F(Recorded, WhatIsMovedInIsAsUnsyncedAsItWasAndWhatIsMovedOutIsGone) {
  EXPECT_THAT(
      Entries(Command::Shell("echo a > ../new; mv ../new g; mv f ../old; echo b >> ../old")),
      ElementsAre("create a file with no name", "write 2 bytes at 0 of g", "link g", "unlink f"));
  EXPECT_THAT(Entries(Command::Shell("head -c 4096 /dev/urandom > ../new; sync ../new; echo b >> "
                                     "../new; chmod 700 ../new; mv ../new h")),
              ElementsAre("create a file with no name", "write 4096 bytes at 0 of h",
                          "sync h (before it was moved in)", "write 2 bytes at 4096 of h",
                          "set the mode or owner of h", "link h"));
  EXPECT_THAT(
      Entries(Command::Shell("mkdir ../d; : > ../d/old; sync ../d; : > ../d/new; mv ../d e")),
      ElementsAre("create a file with no name", "create e/old", "sync e (before it was moved in)",
                  "create e/new", "link e"));
}

TEST_F(Recorded, AttributesAndTimesHaveEntriesOfTheirOwn) {
  EXPECT_THAT(Entries(Python(R"(
os.setxattr(f, 'user.a', b'1')
os.removexattr('f', 'user.a')
os.utime('f', (1, 2))
os.utime(f, (1, 2)))")),
              ElementsAre("set the attribute user.a of f", "remove the attribute user.a of f",
                          "set the time of f"));
}

TEST_F(Recorded, AnOpenInARootOfItsOwnIsFollowed) {
  EXPECT_THAT(Entries(Python(R"(
os.mkdir('d')
how = (ctypes.c_uint64 * 3)(os.O_WRONLY | os.O_CREAT, 0o644, 0x10)
assert libc.syscall(437, os.open('d', 0), b'/../g', how, ctypes.c_long(24)) >= 0)")),
              ElementsAre("mkdir d", "create d/g"));
}

TEST_F(Recorded, AFileOutsideIsKnownToHaveBeenSynced) {
  const faults::ProcessRecording recording = Record(Command::Shell(
      "cd ..; echo | tee a b gone c.new >&2; sync a gone c.new .; sync -f .; rm gone; mv c.new c"));
  std::map<std::string, bool> synced;
  for (const faults::OutsideFiles::Left& file : recording.files_outside)
    synced[file.path.substr(file.path.rfind('/') + 1)] = file.was_synced;
  EXPECT_EQ(synced, (std::map<std::string, bool>{{"a", true}, {"b", false}, {"c", true}}));
}

TEST_F(Recorded, APollingKernelThreadIsRefusedAndAnUnknownCallIsNot) {
  const faults::ProcessRecording recording = Record(Python(R"(
assert libc.syscall(425, 1, ctypes.create_string_buffer(bytes(8) + b'\2', 120)) == -1 and ctypes.get_errno() == 38
assert libc.syscall(9999) == -1)"));
  EXPECT_THAT(recording.refused_calls, ElementsAre("io_uring with a polling kernel thread"));
}

TEST_F(Recorded, AChangeThatWasMissedGivesNoRecording) {
  const auto missed = [&](const char* name, std::ios::openmode mode) {
    return [=, this] {
      Record(Command::Shell(":"), [&] { std::ofstream(disk() + name, mode) << 'x'; });
    };
  };
  EXPECT_THAT(missed("/f", std::ios::in),
              ThrowsMessage<std::runtime_error>(HasSubstr("\"f\" has other bytes")));
  EXPECT_THAT(missed("/f", std::ios::app),
              ThrowsMessage<std::runtime_error>(HasSubstr("\"f\" has 8193 bytes")));
  EXPECT_THAT(missed("/g", std::ios::out),
              ThrowsMessage<std::runtime_error>(HasSubstr("\"g\" has appeared")));
}

}  // namespace
}  // namespace unplug::testing
