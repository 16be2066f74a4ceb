#include "faults/process/rings.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

namespace unplug::faults {
namespace {

// Our headers may be older than the kernel.
constexpr uint32_t kSetupWithoutArray = 1U << 16;
constexpr uint64_t kResizeRings = 33;
// The flags up to IORING_SETUP_DEFER_TASKRUN. Most later ones move or reshape the queues.
constexpr uint32_t kKnownSetupFlags = (2 * IORING_SETUP_DEFER_TASKRUN - 1) | kSetupWithoutArray;

ino_t NumberOfRing(const Tracee& tracee, uint64_t descriptor) {
  struct stat status{};
  stat(tracee.PathOfDescriptor(descriptor).c_str(), &status);
  return status.st_ino;
}

}  // namespace

void Ring::Register(const Tracee& tracee, uint32_t first_slot, uint64_t address, uint64_t count) {
  for (uint32_t index = 0; index < count; ++index) {
    const auto descriptor = tracee.ReadObject<int32_t>(address + index * sizeof(int32_t));
    if (descriptor == IORING_REGISTER_FILES_SKIP) continue;
    files.erase(first_slot + index);
    if (descriptor >= 0)
      files[first_slot + index] = {
          Descriptor(open(tracee.PathOfDescriptor(descriptor).c_str(), O_PATH | O_CLOEXEC)),
          tracee.Describe(descriptor)};
  }
}

std::optional<Rings::Refusal> Rings::RefusalOf(const Tracee& tracee, int64_t number,
                                               const Arguments& arguments) {
  if (number == SYS_io_uring_register) {
    const auto operation = static_cast<uint32_t>(arguments[1]);
    if (operation == IORING_REGISTER_RING_FDS || operation == kResizeRings) return Refusal{EINVAL};
    return std::nullopt;
  }
  const uint32_t flags = tracee.ReadObject<io_uring_params>(arguments[1]).flags;
  if ((flags & IORING_SETUP_SQPOLL) != 0)
    return Refusal{ENOSYS, "io_uring with a polling kernel thread"};
  if ((flags & ~kKnownSetupFlags) != 0)
    return Refusal{EINVAL, "io_uring with queues of another layout"};
  return std::nullopt;
}

void Rings::Note(const Tracee& tracee, int64_t number, const Arguments& arguments, int64_t result) {
  if (number == SYS_io_uring_setup) {
    rings_[NumberOfRing(tracee, result)] = {tracee.ReadObject<io_uring_params>(arguments[1])};
    return;
  }
  Ring* ring = Find(tracee, arguments[0]);
  if (ring == nullptr) return;
  switch (static_cast<uint32_t>(arguments[1])) {
    case IORING_REGISTER_FILES:
      if (arguments[2] != 0)
        ring->Register(tracee, 0, arguments[2], static_cast<uint32_t>(arguments[3]));
      break;
    case IORING_REGISTER_FILES2:
      if (const auto files = tracee.ReadObject<io_uring_rsrc_register>(arguments[2]);
          files.data != 0)
        ring->Register(tracee, 0, files.data, files.nr);
      break;
    case IORING_REGISTER_FILES_UPDATE:
    case IORING_REGISTER_FILES_UPDATE2: {
      const auto update = tracee.ReadObject<io_uring_rsrc_update>(arguments[2]);
      ring->Register(tracee, update.offset, update.data, result);
      break;
    }
    case IORING_UNREGISTER_FILES:
      ring->files.clear();
      break;
    default:
      break;
  }
}

Ring* Rings::Find(const Tracee& tracee, uint64_t descriptor) {
  const auto found = rings_.find(NumberOfRing(tracee, descriptor));
  return found == rings_.end() ? nullptr : &found->second;
}

void Rings::ForgetKnownTails() {
  for (auto& [number, ring] : rings_) ring.known_tail.reset();
}

}  // namespace unplug::faults
