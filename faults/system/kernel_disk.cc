#include "faults/system/kernel_disk.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/btrfs.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include <algorithm>

#include "faults/system/command.h"
#include "faults/system/mirror.h"
#include "faults/system/real_directory.h"
#include "faults/system/tool.h"

namespace unplug::faults {
namespace {

constexpr const char* kNeighbourFile = ".unplug-neighbour";
constexpr uint64_t kMinImageBytes = uint64_t{320} << 20;

std::string TypeOf(std::string_view filesystem) {
  return std::string(filesystem.substr(0, filesystem.find('-')));
}

std::string FindMaker(const std::string& type) {
  const std::string name = "mkfs." + type;
  std::string path = FindOnPath(name).value_or("/sbin/" + name);
  if (access(path.c_str(), X_OK) == 0) return path;
  const char* package = type == "ext4" ? "e2fsprogs" : type == "xfs" ? "xfsprogs" : "btrfs-progs";
  throw std::runtime_error(fmt::format("{} is missing; install {}", name, package));
}

void MakeFilesystem(const std::string& type, const Descriptor& image) {
  const std::string name = "mkfs." + type;
  Command command{FindMaker(type), {name, "-q"}};
  // Otherwise the kernel would go on writing tables while we copy the image.
  if (type == "ext4")
    command.arguments.insert(command.arguments.end(),
                             {"-b", "4096", "-E", "lazy_itable_init=0,lazy_journal_init=0"});
  command.arguments.push_back(fmt::format("/proc/{}/fd/{}", getpid(), image.get()));
  if (const auto [status, messages] = RunTool(command); status != 0)
    throw std::runtime_error(fmt::format("{} {}: {}", name, DescribeStatus(status), messages));
}

// The device lets go of the image once it is closed and unmounted.
std::pair<Descriptor, std::string> AttachLoop(const Descriptor& image) {
  const Descriptor control(
      Checked(open("/dev/loop-control", O_RDWR | O_CLOEXEC), "open", "/dev/loop-control"));
  constexpr int kAttempts = 100;
  for (int attempt = 1;; ++attempt) {
    const std::string path = fmt::format(
        "/dev/loop{}", Checked(ioctl(control.get(), LOOP_CTL_GET_FREE), "find a free loop device"));
    Descriptor device(Checked(open(path.c_str(), O_RDWR | O_CLOEXEC), "open", path));
    const loop_config config{.fd = static_cast<uint32_t>(image.get()),
                             .info = {.lo_flags = LO_FLAGS_AUTOCLEAR}};
    if (ioctl(device.get(), LOOP_CONFIGURE, &config) == 0) return {std::move(device), path};
    if (errno != EBUSY || attempt == kAttempts) ThrowErrno("set up", path);
  }
}

Descriptor OpenDir(const Descriptor& parent, const char* name) {
  return Descriptor(
      Checked(openat(parent.get(), name, O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open", name));
}

}  // namespace

void KernelDisk::Require(std::string_view filesystem) {
  if (geteuid() != 0)
    throw std::runtime_error(fmt::format("mounting a real {} image needs root", filesystem));
  FindMaker(TypeOf(filesystem));
}

KernelDisk::KernelDisk(std::string_view filesystem, std::string dir, uint64_t data_bytes)
    : type_(TypeOf(filesystem)),
      writeback_(filesystem.ends_with("-writeback")),
      dir_(std::move(dir)),
      blank_(NamelessFile(dir_)) {
  Require(filesystem);
  const uint64_t bytes = kMinImageBytes + (3 * data_bytes >> 20 << 20);
  Checked(ftruncate(blank_.get(), static_cast<off_t>(bytes)), "make an image in", dir_);
  MakeFilesystem(type_, blank_);
  // Without the zeros that mkfs wrote, it is much quicker to copy.
  blank_ = Copy(blank_);
  // Playing keeps many files open.
  RaiseOpenFileLimit();
}

uint64_t KernelDisk::image_bytes() const { return lseek(blank_.get(), 0, SEEK_END); }

const char* KernelDisk::NameOf(Neighbour neighbour) const {
  const std::array names = {"idle", "busy", type_ == "btrfs" ? "commit" : "busy", "beside"};
  return names.at(static_cast<size_t>(neighbour));
}

Descriptor KernelDisk::Copy(const Descriptor& image) const {
  Descriptor copy = NamelessFile(dir_);
  const off_t bytes = lseek(image.get(), 0, SEEK_END);
  Checked(ftruncate(copy.get(), bytes), "make an image in", dir_);
  const Bytes zeros = Block().bytes();
  ForEachBlock(image.get(), 0, bytes / kBlockBytes, [&](uint64_t index, Bytes block) {
    if (!std::ranges::equal(block, zeros)) WriteAt(copy.get(), index * kBlockBytes, block);
  });
  return copy;
}

Descriptor KernelDisk::Mount(const Descriptor& image) const {
  const auto [device, path] = AttachLoop(image);
  const Descriptor setup(Checked(fsopen(type_.c_str(), FSOPEN_CLOEXEC), "use the kernel's", type_));
  Checked(fsconfig(setup.get(), FSCONFIG_SET_STRING, "source", path.c_str(), 0), "mount", path);
  if (writeback_)
    Checked(fsconfig(setup.get(), FSCONFIG_SET_STRING, "data", "writeback", 0), "mount", path);
  Checked(fsconfig(setup.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "mount", path);
  return Descriptor(
      Checked(fsmount(setup.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID), "mount", path));
}

Image KernelDisk::Crash(const Image& start, const Work& work, Neighbour neighbour,
                        BlockStore& store) const {
  Descriptor left;
  {
    const Descriptor image = Copy(blank_);
    const Descriptor mount = Mount(image);
    for (const char* name : {"disk", "neighbour"})
      Checked(mkdirat(mount.get(), name, 0755), "make", name);
    const Descriptor disk = OpenDir(mount, "disk");
    Mirror(disk.get()).Materialize(start);
    Checked(syncfs(disk.get()), "sync the image");
    work(mount, disk);
    if (neighbour == Neighbour::kCommit && type_ == "btrfs") {
      uint64_t transaction = 0;
      Checked(ioctl(disk.get(), BTRFS_IOC_START_SYNC, &transaction), "start a commit");
      Checked(ioctl(disk.get(), BTRFS_IOC_WAIT_SYNC, &transaction), "wait for a commit");
    } else if (neighbour != Neighbour::kIdle) {
      const Descriptor dir = OpenDir(mount, neighbour == Neighbour::kBeside ? "disk" : "neighbour");
      const Descriptor file(Checked(
          openat(dir.get(), kNeighbourFile, O_WRONLY | O_CREAT | O_CLOEXEC, 0644), "make a file"));
      Checked(std::min(fsync(file.get()), fsync(dir.get())), "sync a file");
    }
    // A copy during which the image changed could hold what no disk ever did.
    const auto changed_at = [&] {
      struct stat status{};
      fstat(image.get(), &status);
      return std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    };
    for (auto seen = std::pair<time_t, long>(); seen != changed_at();) {
      seen = changed_at();
      left = Copy(image);
    }
  }
  // Only now, since both have one UUID.
  const Descriptor mount = Mount(left);
  std::map<FileId, Inode> inodes;
  Image image = ReadDirectory(OpenDir(mount, "disk").get(), store, inodes);
  image.Edit(kRootInode).entries.erase(kNeighbourFile);
  return image;
}

}  // namespace unplug::faults
