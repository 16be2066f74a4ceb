// A judge that is made from a seed: random_judge SEED
//
// It makes a few calls on the files of its directory, of every kind that can learn something of
// them or change them. Each call depends on all that the earlier ones have told it, and in the end
// it prints a hash of that.
#include <dirent.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <array>
#include <set>
#include <vector>

#include "faults/model/hash.h"
#include "tests/support/plain_calls.h"

namespace unplug::testing {
namespace {

constexpr std::array kPaths = {"a", "b", "c", "d", "d/a", "d/b", "link", "link/a", "d/../b", "."};
constexpr size_t kMostBytes = 10'000;

class RandomJudge {
 public:
  explicit RandomJudge(uint64_t seed) : known_(seed) {}

  uint64_t Run() {
    for (uint64_t calls = 1 + Draw(6); calls > 0; --calls) {
      if (file_ < 0 || Draw(3) == 0) UsePath();
      if (file_ >= 0) UseFile();
    }
    return known_;
  }

 private:
  uint64_t Draw(uint64_t bound) { return (known_ = faults::Mix(known_, 0)) % bound; }
  const char* Path() { return kPaths.at(Draw(kPaths.size())); }
  off_t Offset() { return static_cast<off_t>(Draw(kMostBytes)); }

  int64_t Learn(int64_t result) {
    known_ = faults::Mix(known_, result < 0 ? -errno : result);
    return result;
  }
  void LearnBytes(int64_t count) {
    for (int64_t index = 0; index < Learn(count); ++index) Learn(bytes_.at(index) & 0x7f);
  }
  // The time of its own change would differ from run to run.
  void LearnStatus(int result, const struct stat& status) {
    constexpr time_t kLongAgo = 1000;
    if (Learn(result) < 0) return;
    Learn(status.st_mode);
    Learn(status.st_mtime < kLongAgo ? status.st_mtime : 0);
    if (S_ISDIR(status.st_mode)) return;
    Learn(status.st_size);
    Learn(static_cast<int64_t>(status.st_nlink));
  }

  // opendir would also ask for the directory's status, which is a wider look.
  void List(const char* path) {
    const int directory = open(path, O_RDONLY | O_DIRECTORY);
    if (Learn(std::min(directory, 0)) < 0) return;
    std::vector<char> entries(kMostBytes);
    const ssize_t end = getdents64(directory, entries.data(), entries.size());
    close(directory);
    std::set<std::string> names;
    for (ssize_t at = 0; at < end;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries.at(at));
      names.insert(entry->d_name);
      at += entry->d_reclen;
    }
    for (const std::string& name : names) {
      for (const char c : name) Learn(c & 0x7f);
    }
  }

  void Execute(const char* path) {
    const pid_t child = fork();
    if (child == 0) {
      execl(path, path, nullptr);
      _exit(errno);
    }
    int status = 0;
    waitpid(child, &status, 0);
    Learn(status);
  }

  void Open(const char* path, int flags) {
    if (const int opened = open(path, flags, 0644); Learn(std::min(opened, 0)) == 0) file_ = opened;
  }

  void Move(int (*call)(const char*, const char*), const char* from) {
    const char* to = Path();
    Learn(call(from, to));
    Open(to, O_RDONLY);
  }

  void UsePath() {
    constexpr std::array kFlags = {O_RDONLY,         O_RDWR,           O_RDWR | O_APPEND,
                                   O_RDWR | O_CREAT, O_RDWR | O_TRUNC, O_RDWR | O_CREAT | O_EXCL};
    const char* path = Path();
    struct stat status{};
    switch (Draw(32)) {
      case 0:
        return LearnStatus(stat(path, &status), status);
      case 1:
        return LearnStatus(lstat(path, &status), status);
      case 2:
        return List(path);
      case 13:
      case 14:
        return List(".");
      case 3:
        return LearnBytes(readlink(path, bytes_.data(), bytes_.size()));
      case 4:
        return Execute(path);
      case 5:
        Learn(access(path, X_OK));
        return;
      case 6:
      case 15:
      case 16:
        return Move(rename, path);
      case 7:
      case 17:
        return Move(link, path);
      case 8:
        Learn(unlink(path));
        return;
      case 9:
        Learn(rmdir(path));
        return;
      case 10:
        Learn(mkdir(path, 0755));
        return;
      case 11:
        Learn(truncate(path, Offset()));
        return;
      case 12:
        Learn(symlink("d", path));
        return;
      default:
        Open(path, kFlags.at(Draw(kFlags.size())));
    }
  }

  void ReadMapping() {
    void* mapping = mmap(nullptr, kMostBytes, PROT_READ, MAP_PRIVATE, file_, 0);
    if (Learn(mapping == MAP_FAILED ? -1 : 0) < 0) return;
    // Past the end of the file, this fails where a load would be fatal.
    LearnCopy(write(copy_, static_cast<char*>(mapping) + Offset(), 1));
  }
  void LearnCopy(int64_t count) {
    if (Learn(count) > 0) LearnBytes(pread(copy_, bytes_.data(), count, 0));
    lseek(copy_, 0, SEEK_SET);
  }

  void UseFile() {
    const size_t length = 1 + Draw(Draw(2) == 0 ? 10 : kMostBytes);
    const iovec piece{bytes_.data(), length};
    off_t offset = Offset();
    struct stat status{};
    switch (Draw(12)) {
      case 0:
        return LearnBytes(read(file_, bytes_.data(), length));
      case 1:
        return LearnBytes(readv(file_, &piece, 1));
      case 2:
        return LearnStatus(fstat(file_, &status), status);
      case 3:
        return ReadMapping();
      case 4:
        return LearnCopy(sendfile(copy_, file_, &offset, length));
      case 5:
        Learn(write(file_, "new", 3));
        return;
      case 6:
        Learn(ftruncate(file_, offset));
        return;
      case 7:
        Learn(lseek(file_, 0, Draw(2) == 0 ? SEEK_END : SEEK_CUR));
        return;
      default:
        LearnBytes(pread(file_, bytes_.data(), length, offset));
    }
  }

  uint64_t known_;
  int file_ = -1;
  int copy_ = memfd_create("copy", 0);
  std::vector<char> bytes_ = std::vector<char>(kMostBytes);
};

}  // namespace
}  // namespace unplug::testing

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  unplug::testing::Promise(
      std::to_string(unplug::testing::RandomJudge(std::strtoull(argv[1], nullptr, 10)).Run()));
}
