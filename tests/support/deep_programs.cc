// Small programs whose flaws take more than one recording to show: deep_programs NAME [fixed]
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "tests/support/plain_calls.h"

namespace unplug::testing {
namespace {

// Each of the three races is hidden by a pause that is far longer than a call takes.
void Pause() { std::this_thread::sleep_for(std::chrono::milliseconds(12)); }
std::string Row(int number) { return "row " + std::to_string(number); }

// One thread syncs the current log and acknowledges its rows. The other leaves a log for the next
// one, and trusts that it has been synced by then.
void SyncRacesRotation(bool fixed) {
  constexpr int kRows = 6;
  std::mutex mutex;
  int log = Open("log0");
  int written = 0;
  SyncDirectory();
  const std::jthread syncer([&] {
    for (int acknowledged = 0; acknowledged < kRows;
         std::this_thread::sleep_for(std::chrono::microseconds(300))) {
      std::unique_lock lock(mutex);
      const int file = log;
      const int target = written;
      lock.unlock();
      if (target > acknowledged) Must(fsync(file));
      while (acknowledged < target) Promise(Row(++acknowledged));
    }
  });
  for (int row = 1; row <= kRows; ++row) {
    Write(log, Row(row) + '\n');
    std::unique_lock lock(mutex);
    written = row;
    lock.unlock();
    Pause();
    if (row % 3 != 0) continue;
    if (fixed) Must(fsync(log));
    const int next = Open("log" + std::to_string(row));
    SyncDirectory();
    lock.lock();
    log = next;
  }
}

// A row goes to the log, and then to the table. A checkpoint syncs the table and empties the log,
// with no regard for a row that is on its way.
void CheckpointRacesWrite(bool fixed) {
  std::mutex mutex;
  std::atomic<bool> is_logged = false;
  const int log = Open("log", O_APPEND);
  const int table = Open("table", O_APPEND);
  SyncDirectory();
  for (int row = 1; row <= 3; ++row) {
    const std::jthread checkpointer([&] {
      is_logged.wait(false);
      Pause();
      std::unique_lock lock(mutex, std::defer_lock);
      if (fixed) lock.lock();
      Must(fsync(table));
      Must(ftruncate(log, 0));
      Must(fsync(log));
      is_logged = false;
    });
    const std::scoped_lock lock(mutex);
    Write(log, Row(row) + '\n');
    Must(fsync(log));
    Promise(Row(row));
    is_logged = true;
    is_logged.notify_one();
    Write(table, Row(row) + '\n');
  }
}

// A child process saves the table in the background. Its parent takes that for done a little later,
// syncs the directory, and removes the log.
void RenameRacesSync(bool fixed) {
  const int log = Open("log");
  Write(log, Row(1) + '\n');
  Must(fsync(log));
  const int saved = Open(".saved");
  Write(saved, Row(1) + '\n');
  Must(fsync(saved));
  SyncDirectory();
  Promise(Row(1));
  if (Must(fork()) == 0) std::_Exit(Must(std::rename(".saved", "table")));
  Pause();
  if (fixed) wait(nullptr);
  SyncDirectory();
  Must(unlink("log"));
  wait(nullptr);
}

// Each start notes how long the log is, and appends to it. It trusts what a killed writer has left
// in the page cache.
void TrustsCache(bool fixed) {
  const int log = Open("log", O_APPEND);
  const int note = Open("applied");
  if (fixed) Must(fsync(log));
  Write(note, std::to_string(Must(lseek(log, 0, SEEK_END))));
  Must(fsync(note));
  Write(log, "r");
  Must(fsync(log));
  Promise("logged");
}

// Moves the log into the table, and takes any read that gives less than it asks for for the last.
void StopsAtShortRead(bool fixed) {
  const int log = Open("log");
  const int table = Open("new");
  std::array<char, 1024> bytes{};
  for (size_t count = bytes.size(); fixed ? count > 0 : count == bytes.size();) {
    count = Must(read(log, bytes.data(), bytes.size()));
    Write(table, {bytes.data(), count});
  }
  Must(fsync(table));
  Must(std::rename("new", "table"));
  SyncDirectory();
  Must(unlink("log"));
}

// Goes on after a row that did not fit, and leaves the part that did in the log.
void GoesOnWhenFull(bool fixed) {
  const int log = Open("log", O_APPEND);
  for (char mark = 'a'; mark <= 'f'; ++mark) {
    const std::string row = std::string(1999, mark) + '\n';
    const off_t end = lseek(log, 0, SEEK_END);
    size_t done = 0;
    for (ssize_t count = 0;
         done < row.size() && (count = write(log, &row[done], row.size() - done)) > 0;)
      done += count;
    if (done < row.size() && fixed) Must(ftruncate(log, end));
    Must(fsync(log));
    if (done == row.size()) Promise({mark});
  }
}

// Tries a write three times, and then takes it for done.
void GivesUpQuietly(bool fixed) {
  const int log = Open("log");
  bool is_written = false;
  for (int attempt = 0; attempt < 3 && !is_written; ++attempt)
    is_written = pwrite(log, "row 1\n", 6, 0) == 6;
  if (!is_written && fixed) std::_Exit(1);
  Must(fsync(log));
  Promise(Row(1));
}

// Handles each error of a write but EINTR.
void IgnoresInterruption(bool fixed) {
  const int log = Open("log");
  if (pwrite(log, "row 1\n", 6, 0) < 0 && (fixed || errno != EINTR)) std::_Exit(1);
  Must(fsync(log));
  Promise(Row(1));
}

int Run(int argc, char** argv) {
  return RunNamed({{"sync-races-rotation", SyncRacesRotation},
                   {"checkpoint-races-write", CheckpointRacesWrite},
                   {"rename-races-sync", RenameRacesSync},
                   {"trusts-cache", TrustsCache},
                   {"stops-at-short-read", StopsAtShortRead},
                   {"goes-on-when-full", GoesOnWhenFull},
                   {"gives-up-quietly", GivesUpQuietly},
                   {"ignores-interruption", IgnoresInterruption}},
                  argc, argv);
}

}  // namespace
}  // namespace unplug::testing

int main(int argc, char** argv) { return unplug::testing::Run(argc, argv); }
