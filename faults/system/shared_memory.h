// Clears up the shared memory of programs that were killed: System V segments, and files in
// /dev/shm.
#pragma once

#include <sys/types.h>

#include <ctime>
#include <set>
#include <string>

namespace unplug::faults {

// Watches from its construction on. It removes only what the given processes have made, and what no
// process uses any more.
class SharedMemoryWatch {
 public:
  // Starts to watch. With a `scratch` directory, it keeps its notes there too, for RemoveNoted.
  explicit SharedMemoryWatch(std::string scratch = "") : scratch_(std::move(scratch)) {}

  // Notes a file that one of them has made.
  void NoteFile(const std::string& path);
  // Whether processes that are not traced may have made a file. If not, NoteFiles would find none.
  bool MayHaveFiles() const;
  // Notes the new files that these processes may write, and so have most likely made. They must be
  // alive.
  void NoteFiles(const std::set<pid_t>& processes);
  // Notes the segments that they have made. They may have ended.
  void NoteSegments(const std::set<pid_t>& processes);

  void Remove() const;
  // Does the same for the watches that had this directory, once their own process has been killed.
  static void RemoveNoted(const std::string& scratch);

 private:
  static timespec Now();
  void Note(const std::string& line);

  std::string scratch_;
  timespec began_ = Now();
  std::set<std::string> notes_;
};

}  // namespace unplug::faults
