#include "faults/system/shared_memory.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <tuple>

#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDirectory = "/dev/shm/";
constexpr const char* kNotesFile = "/shared-memory";

// A note says enough to tell its segment or file from a later one with the same number or name.
std::string NoteOf(int id, const shmid_ds& segment) {
  return fmt::format("{} {} {}", id, segment.shm_cpid, segment.shm_ctime);
}

// Returns the note for a file, or nothing unless it is a plain file that was made since then.
std::optional<std::string> NoteOf(const std::string& path, timespec since = {}) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_INO | STATX_BTIME,
            &status) != 0 ||
      !S_ISREG(status.stx_mode) || (status.stx_mask & STATX_BTIME) == 0 ||
      std::tuple(status.stx_btime.tv_sec, int64_t{status.stx_btime.tv_nsec}) <
          std::tuple(since.tv_sec, since.tv_nsec))
    return std::nullopt;
  return fmt::format("{} {}:{}.{}", path, status.stx_ino, status.stx_btime.tv_sec,
                     status.stx_btime.tv_nsec);
}

// Adds the files right in /dev/shm that the process, a directory of /proc, has open or mapped.
void AddFilesOf(const fs::path& process, bool only_writable, std::set<std::string>& paths) {
  const auto add = [&](const std::string& path) {
    if (path.starts_with(kDirectory) &&
        path.find_first_of("/\n", kDirectory.size()) == std::string::npos)
      paths.insert(path);
  };
  std::ifstream maps(process / "maps");
  for (std::string line; std::getline(maps, line);) {
    if (!only_writable || line.find(" rw-s ") != std::string::npos)
      add(line.substr(std::min(line.find('/'), line.size())));
  }
  std::error_code ended;
  for (fs::directory_iterator entry(process / "fd", ended), end; entry != end;
       entry.increment(ended)) {
    // The link has the mode with which its file was opened.
    struct stat link{};
    if (lstat(entry->path().c_str(), &link) == 0 &&
        (!only_writable || (link.st_mode & S_IWUSR) != 0))
      add(ReadLink(entry->path()).value_or(""));
  }
}

std::set<std::string> FilesInUse() {
  std::set<std::string> paths;
  for (const fs::path& process : fs::directory_iterator("/proc")) {
    if (std::isdigit(process.filename().native()[0]) != 0)
      AddFilesOf(process, /*only_writable=*/false, paths);
  }
  return paths;
}

void RemoveEach(const std::set<std::string>& notes) {
  std::optional<std::set<std::string>> in_use;
  for (const std::string& note : notes) {
    const std::string name = note.substr(0, note.rfind(' '));
    if (!note.starts_with(kDirectory)) {
      const int id = std::atoi(note.c_str());
      if (shmid_ds segment{}; shmctl(id, IPC_STAT, &segment) == 0 && segment.shm_nattch == 0 &&
                              NoteOf(id, segment) == note)
        shmctl(id, IPC_RMID, nullptr);
    } else if (NoteOf(name) == note) {
      if (!in_use) in_use = FilesInUse();
      if (!in_use->contains(name)) unlink(name.c_str());
    }
  }
}

}  // namespace

// By the clock from which files get their times.
timespec SharedMemoryWatch::Now() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now;
}

void SharedMemoryWatch::Note(const std::string& line) {
  if (notes_.insert(line).second && !scratch_.empty())
    std::ofstream(scratch_ + kNotesFile, std::ios::app) << line << '\n';
}

bool SharedMemoryWatch::MayHaveFiles() const {
  struct stat dir{};
  return stat(std::string(kDirectory).c_str(), &dir) == 0 && dir.st_mtime >= began_.tv_sec;
}

void SharedMemoryWatch::NoteFiles(const std::set<pid_t>& processes) {
  std::set<std::string> paths;
  for (const pid_t process : processes)
    AddFilesOf(fmt::format("/proc/{}", process), /*only_writable=*/true, paths);
  for (const std::string& path : paths) NoteFile(path);
}

void SharedMemoryWatch::NoteFile(const std::string& path) {
  const std::optional<std::string> note = NoteOf(path, began_);
  if (note && path.find('\n') == std::string::npos) Note(*note);
}

void SharedMemoryWatch::NoteSegments(const std::set<pid_t>& processes) {
  shm_info all{};
  const int last = shmctl(0, SHM_INFO, reinterpret_cast<shmid_ds*>(&all));
  for (int index = 0; index <= last; ++index) {
    shmid_ds segment{};
    const int id = shmctl(index, SHM_STAT, &segment);
    if (id >= 0 && processes.contains(segment.shm_cpid) && segment.shm_ctime >= began_.tv_sec)
      Note(NoteOf(id, segment));
  }
}

void SharedMemoryWatch::Remove() const { RemoveEach(notes_); }

void SharedMemoryWatch::RemoveNoted(const std::string& scratch) {
  const std::string path = scratch + kNotesFile;
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
    return;
  std::set<std::string> notes;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) notes.insert(line);
  RemoveEach(notes);
}

}  // namespace unplug::faults
