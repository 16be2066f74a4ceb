// Makes a random sequence of file calls in its working directory: random_calls SEED
// The directory starts with the files a, b and d/e, and ../neighbour lies on the same file system.
// With no seed, it prints the name of each system call that it can make, and exits 2.
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <utime.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "faults/model/file_content.h"
#include "faults/system/descriptor.h"

namespace {

using unplug::faults::Descriptor;
using unplug::faults::kBlockBytes;

constexpr std::array kFiles = {"a", "b", "c", "d/e", "d/f", "n/g"};
constexpr std::array kDirectories = {".", "d", "n"};
constexpr const char* kOutside = "../neighbour/new";
constexpr const char* kTag = "user.tag";
// The search for a crash state takes time that is exponential in their number.
constexpr int kMaxWrites = 4;
// Too new for the headers.
constexpr long kFchmodat2 = 452;
constexpr long kSetxattrat = 463;
constexpr long kRemovexattrat = 466;

// One way to do a thing, by the system call of this name. A call that fails does no harm.
struct Way {
  const char* name;
  std::function<void()> call;
};
using Ways = std::vector<Way>;

class Sequence {
 public:
  explicit Sequence(uint64_t seed) : random_(seed) {}

  // Each has a weight.
  std::vector<std::pair<int, Ways>> Groups() {
    return {{8, Writes()},   {3, Stores()},
            {4, Resizes()},  {2, Rewrites()},
            {7, Syncs()},    {3, Creations()},
            {6, Renames()},  {4, LinksAndRemovals()},
            {2, Accesses()}, {2, AttributesAndTimes()}};
  }

  void Run() {
    std::vector<Ways> weighted;
    for (const auto& [weight, ways] : Groups()) weighted.insert(weighted.end(), weight, ways);
    if (random_.OneIn(16)) SetFlag(Descriptor(open("d", O_RDONLY)), FS_DIRSYNC_FL);
    for (uint64_t count = random_.Between(3, 8); count > 0; --count) {
      // Calls on one file have the most to do with each other.
      path_ = random_.OneIn(2) ? path_ : random_.Pick(kFiles);
      other_ = random_.Pick(kFiles);
      if (path_[0] == 'n' || other_[0] == 'n') mkdir("n", 0755);
      random_.Pick(random_.Pick(weighted)).call();
    }
  }

 private:
  Descriptor Open(int flags = 0) const {
    return Descriptor(open(path_, O_RDWR | O_CREAT | O_NOFOLLOW | flags, 0644));
  }
  off_t AnyOffset() { return static_cast<off_t>(random_.Below(8) * kBlockBytes / 2); }
  // Empty once there have been enough writes.
  std::string Bytes() {
    const size_t length = random_.Pick(std::array<size_t, 4>{100, 4096, 5000, 8192});
    return writes_ == kMaxWrites ? "" : std::string(length, static_cast<char>('A' + writes_++));
  }

  static void SetFlag(const Descriptor& file, int flag) {
    if (int flags = 0; ioctl(file.get(), FS_IOC_GETFLAGS, &flags) == 0)
      ioctl(file.get(), FS_IOC_SETFLAGS, &(flags |= flag));
  }

  static Descriptor SourceOf(const std::string& bytes) {
    Descriptor source(open("../neighbour", O_RDWR | O_TMPFILE, 0644));
    std::ignore = write(source.get(), bytes.data(), bytes.size());
    return source;
  }

  // As memory pressure would, which the model says can happen at any time.
  void MaybeWriteBack(int file, off_t offset, size_t length) {
    if (length == 0 || !random_.OneIn(3)) return;
    const auto block =
        static_cast<off_t>((offset + random_.Below(length)) / kBlockBytes * kBlockBytes);
    sync_file_range(file, block, kBlockBytes, SYNC_FILE_RANGE_WRITE_AND_WAIT);
  }

  // The file's position is at the offset.
  Way Write(const char* name, void (*perform)(int file, const iovec& bytes, off_t offset)) {
    return {name, [=, this] {
              const Descriptor file =
                  Open(random_.OneIn(6) ? random_.Pick(std::array{O_DSYNC, O_SYNC}) : 0);
              if (random_.OneIn(16)) SetFlag(file, FS_SYNC_FL);
              const off_t offset = random_.OneIn(2) ? lseek(file.get(), 0, SEEK_END)
                                                    : lseek(file.get(), AnyOffset(), SEEK_SET);
              std::string bytes = Bytes();
              if (!bytes.empty()) perform(file.get(), {bytes.data(), bytes.size()}, offset);
              MaybeWriteBack(file.get(), offset, bytes.size());
            }};
  }

  Ways Writes() {
    using Piece = const iovec&;
    static constexpr auto kSource = [](Piece bytes) {
      return SourceOf({static_cast<char*>(bytes.iov_base), bytes.iov_len});
    };
    return {
        Write("write", [](int file, Piece bytes,
                          off_t) { syscall(SYS_write, file, bytes.iov_base, bytes.iov_len); }),
        Write("writev", [](int file, Piece bytes, off_t) { syscall(SYS_writev, file, &bytes, 1); }),
        Write("pwrite64",
              [](int file, Piece bytes, off_t at) {
                syscall(SYS_pwrite64, file, bytes.iov_base, bytes.iov_len, at);
              }),
        Write("pwritev", [](int file, Piece bytes,
                            off_t at) { syscall(SYS_pwritev, file, &bytes, 1, at, 0); }),
        Write("pwritev2",
              [](int file, Piece bytes, off_t at) {
                syscall(SYS_pwritev2, file, &bytes, 1, at, 0, at % 3 == 0 ? RWF_DSYNC : RWF_APPEND);
              }),
        Write("sendfile",
              [](int file, Piece bytes, off_t) {
                off_t start = 0;
                syscall(SYS_sendfile, file, kSource(bytes).get(), &start, bytes.iov_len);
              }),
        Write("copy_file_range",
              [](int file, Piece bytes, off_t at) {
                off_t start = 0;
                syscall(SYS_copy_file_range, kSource(bytes).get(), &start, file, &at, bytes.iov_len,
                        0);
              }),
        Write("splice", [](int file, Piece bytes, off_t at) {
          std::array<int, 2> ends{};
          if (pipe(ends.data()) == 0 && writev(ends[1], &bytes, 1) > 0)
            syscall(SYS_splice, ends[0], nullptr, file, &at, bytes.iov_len, 0);
        })};
  }

  // Maps the file's first blocks, perhaps stores into one, and perhaps syncs some.
  void UseMapping(long protect) {
    const bool read_only = protect == 0 && random_.OneIn(6);
    const Descriptor file = read_only ? Descriptor(open(path_, O_RDONLY | O_NOFOLLOW)) : Open();
    const off_t length = lseek(file.get(), 0, SEEK_END);
    if (length <= 0) return;
    const int rights = protect == 0 && !read_only ? PROT_READ | PROT_WRITE : PROT_READ;
    auto* map = static_cast<char*>(mmap(nullptr, length, rights, MAP_SHARED, file.get(), 0));
    if (protect != 0) syscall(protect, map, length, PROT_READ | PROT_WRITE, -1);
    if (!read_only && writes_ < kMaxWrites && !random_.OneIn(4))
      map[random_.Below(length)] = Bytes()[0];
    if (!random_.OneIn(3)) {
      const uint64_t start = random_.Below(length) / kBlockBytes * kBlockBytes;
      msync(map + start, std::min(random_.Below(3) * kBlockBytes, length - start), MS_SYNC);
    }
  }

  Ways Stores() {
    return {{"mmap", [this] { UseMapping(0); }},
            {"msync", [this] { UseMapping(0); }},
            {"mprotect", [this] { UseMapping(SYS_mprotect); }},
            {"pkey_mprotect", [this] { UseMapping(SYS_pkey_mprotect); }}};
  }

  Ways Resizes() {
    return {{"ftruncate", [this] { syscall(SYS_ftruncate, Open().get(), AnyOffset()); }},
            {"truncate", [this] { syscall(SYS_truncate, path_, AnyOffset()); }},
            {"creat", [this] { close(creat(path_, 0644)); }},
            {"fallocate", [this] {
               fallocate(Open().get(), random_.OneIn(3) ? FALLOC_FL_KEEP_SIZE : 0, 0, AnyOffset());
             }}};
  }

  Ways Rewrites() {
    const auto rewrite = [this] {
      constexpr std::array kModes = {FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                     FALLOC_FL_ZERO_RANGE};
      if (!Bytes().empty()) fallocate(Open().get(), random_.Pick(kModes), AnyOffset(), kBlockBytes);
    };
    return {{"fallocate", rewrite},
            {"ioctl", [this] { ioctl(Open().get(), FICLONE, SourceOf(Bytes()).get()); }}};
  }

  Ways Syncs() {
    const auto sync_directory = [this] {
      fsync(Descriptor(open(random_.Pick(kDirectories), O_RDONLY)).get());
    };
    const auto sync_file = [this] { fsync(Open().get()); };
    const auto sync_data = [this] { fdatasync(Open().get()); };
    // These leave nothing to crash, so they are kept rare.
    const auto sync_all = [this](long call) {
      if (random_.OneIn(call == SYS_sync ? 16 : 3))
        syscall(call, Descriptor(open(".", O_RDONLY)).get());
    };
    return {{"fsync", sync_directory},
            {"fsync", sync_directory},
            {"fsync", sync_file},
            {"fsync", sync_file},
            {"fdatasync", sync_data},
            {"fdatasync", sync_data},
            {"syncfs", [=] { sync_all(SYS_syncfs); }},
            {"sync", [=] { sync_all(SYS_sync); }}};
  }

  // Writes a file with no name, or one outside, and gives it the name.
  void MoveIn(const char* directory) {
    const Descriptor file(directory == nullptr ? open(kOutside, O_RDWR | O_CREAT | O_TRUNC, 0644)
                                               : open(directory, O_RDWR | O_TMPFILE, 0644));
    for (uint64_t count = random_.Between(1, 2); count > 0; --count) {
      const std::string bytes = Bytes();
      std::ignore = write(file.get(), bytes.data(), bytes.size());
      if (random_.OneIn(3)) fsync(file.get());
    }
    if (directory == nullptr) rename(kOutside, path_);
    if (directory != nullptr)
      linkat(AT_FDCWD, file.path().c_str(), AT_FDCWD, path_, AT_SYMLINK_FOLLOW);
  }

  Ways Creations() {
    const auto open_in_root = [this] {
      const open_how how{O_WRONLY | O_CREAT | O_NOFOLLOW, 0644, RESOLVE_IN_ROOT};
      syscall(SYS_openat2, AT_FDCWD, (std::string("/") + path_).c_str(), &how, sizeof(how));
    };
    return {{"open", [this] { syscall(SYS_open, path_, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600); }},
            {"openat", [this] { MoveIn(random_.OneIn(2) ? "." : "../neighbour"); }},
            {"openat", [this] { MoveIn(nullptr); }},
            {"openat2", open_in_root},
            {"mkdir", [] { syscall(SYS_mkdir, "n", 0755); }},
            {"mkdirat", [] { syscall(SYS_mkdirat, AT_FDCWD, "d/m", 0700); }},
            {"mknod", [this] { syscall(SYS_mknod, path_, S_IFREG | 0644, 0); }},
            {"mknodat", [this] { syscall(SYS_mknodat, AT_FDCWD, path_, S_IFREG | 0644, 0); }},
            {"symlink", [this] { syscall(SYS_symlink, "nowhere/x", path_); }},
            {"symlinkat", [this] { syscall(SYS_symlinkat, "nowhere/y", AT_FDCWD, path_); }}};
  }

  Ways Renames() {
    return {
        {"rename", [this] { Open(), syscall(SYS_rename, path_, other_); }},
        {"renameat", [this] { Open(), syscall(SYS_renameat, AT_FDCWD, path_, AT_FDCWD, other_); }},
        {"renameat2", [this] {
           Open(), syscall(SYS_renameat2, AT_FDCWD, path_, AT_FDCWD, other_,
                           random_.OneIn(4) ? RENAME_NOREPLACE : RENAME_EXCHANGE);
         }}};
  }

  Ways LinksAndRemovals() {
    return {{"link", [this] { syscall(SYS_link, path_, other_); }},
            {"linkat", [this] { syscall(SYS_linkat, AT_FDCWD, path_, AT_FDCWD, other_, 0); }},
            {"unlink", [this] { syscall(SYS_unlink, path_); }},
            {"unlinkat", [this] { syscall(SYS_unlinkat, AT_FDCWD, path_, 0); }},
            {"rmdir", [] { unlink("n/g"), syscall(SYS_rmdir, "n"); }}};
  }

  Ways Accesses() {
    const auto mode = [this] { return 0600 + random_.Below(64); };
    const auto user = [this] { return random_.Between(1, 9); };
    return {
        {"chmod", [=, this] { syscall(SYS_chmod, random_.OneIn(3) ? "d" : path_, mode() | 0100); }},
        {"fchmod", [=, this] { syscall(SYS_fchmod, Open().get(), mode()); }},
        {"fchmodat", [=, this] { syscall(SYS_fchmodat, AT_FDCWD, path_, mode()); }},
        {"fchmodat2", [=, this] { syscall(kFchmodat2, AT_FDCWD, path_, mode(), 0); }},
        {"chown", [=, this] { syscall(SYS_chown, path_, user(), -1); }},
        {"lchown", [=, this] { syscall(SYS_lchown, path_, -1, user()); }},
        {"fchown", [=, this] { syscall(SYS_fchown, Open().get(), user(), user()); }},
        {"fchownat",
         [=, this] { syscall(SYS_fchownat, AT_FDCWD, path_, user(), -1, AT_SYMLINK_NOFOLLOW); }}};
  }

  Ways AttributesAndTimes() {
    const auto set_at = [this] {
      const std::array<uint64_t, 2> value_and_size = {reinterpret_cast<uint64_t>("4"), 1};
      syscall(kSetxattrat, AT_FDCWD, path_, 0, kTag, value_and_size.data(), sizeof(value_and_size));
    };
    // As two timevals, and as two timespecs. The first half is a utimbuf.
    const auto times = [this] {
      return std::array<uint64_t, 4>{1, random_.Between(1, 999), random_.Between(1, 999), 0};
    };
    return {{"setxattr", [this] { syscall(SYS_setxattr, path_, kTag, "1", 1, 0); }},
            {"lsetxattr", [this] { syscall(SYS_lsetxattr, path_, "user.other", "2", 1, 0); }},
            {"fsetxattr", [this] { syscall(SYS_fsetxattr, Open().get(), kTag, "3", 1, 0); }},
            {"setxattrat", set_at},
            {"removexattr", [this] { syscall(SYS_removexattr, path_, kTag); }},
            {"lremovexattr", [this] { syscall(SYS_lremovexattr, path_, kTag); }},
            {"fremovexattr", [this] { syscall(SYS_fremovexattr, Open().get(), kTag); }},
            {"removexattrat", [this] { syscall(kRemovexattrat, AT_FDCWD, path_, 0, kTag); }},
            {"utime", [=, this] { syscall(SYS_utime, path_, times().data()); }},
            {"utimes", [=, this] { syscall(SYS_utimes, path_, times().data()); }},
            {"futimesat", [=, this] { syscall(SYS_futimesat, AT_FDCWD, path_, times().data()); }},
            {"utimensat",
             [=, this] { syscall(SYS_utimensat, Open().get(), nullptr, times().data(), 0); }}};
  }

  unplug::faults::Random random_;
  const char* path_ = random_.Pick(kFiles);
  const char* other_ = kFiles[0];
  int writes_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  Sequence sequence(argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 0);
  if (argc > 1) {
    sequence.Run();
    return 0;
  }
  for (const auto& [weight, ways] : sequence.Groups()) {
    for (const Way& way : ways) std::puts(way.name);
  }
  return 2;
}
