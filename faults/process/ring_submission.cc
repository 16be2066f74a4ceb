#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <atomic>

#include "faults/process/rings.h"
#include "faults/system/child.h"

namespace unplug::faults {
namespace {

// Our headers may be older than the kernel.
constexpr uint8_t kOpTruncate = 55;
constexpr uint8_t kOpWriteVectorFixed = 61;
constexpr uint8_t kAnyLink = IOSQE_IO_LINK | IOSQE_IO_HARDLINK;

[[noreturn]] void RefuseRequest(std::string_view what) {
  throw std::runtime_error("io_uring cannot be recorded here: " + std::string(what) +
                           "; have the program use plain calls");
}

// A part of a ring's memory, which we share with the program and the kernel.
class RingMemory {
 public:
  RingMemory(const Descriptor& ring, off_t part, size_t bytes) {
    void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, ring.get(), part);
    if (start == MAP_FAILED) ThrowErrno("map the queues of an io_uring");
    start_.reset(static_cast<char*>(start), [bytes](char* mapped) { munmap(mapped, bytes); });
  }

  template <typename Plain>
  Plain& At(size_t offset) const {
    return *reinterpret_cast<Plain*>(start_.get() + offset);
  }
  std::atomic<uint32_t>& Counter(size_t offset) const { return At<std::atomic<uint32_t>>(offset); }

 private:
  std::shared_ptr<char> start_;
};

Descriptor CopyOfDescriptor(const Tracee& tracee, uint64_t descriptor) {
  return Descriptor(static_cast<int>(
      Checked(syscall(SYS_pidfd_getfd, OpenProcess(tracee.Process()).get(), descriptor, 0),
              "take an io_uring, which takes Linux 5.6 or later")));
}

// Returns the system call that does the same as the entry.
FileCall CallOfEntry(const Tracee& tracee, const io_uring_sqe& entry) {
  const auto descriptor = static_cast<uint64_t>(entry.fd);
  const auto flags = static_cast<uint64_t>(entry.open_flags);
  const auto as = [&](std::string_view name, uint64_t number, const Arguments& arguments) {
    FileCall call = Decode(tracee, number, arguments);
    call.name = name;
    return call;
  };
  switch (entry.opcode) {
    case IORING_OP_WRITE:
    case IORING_OP_WRITE_FIXED:
      return as("io_uring write", SYS_pwritev2, {descriptor, 0, entry.len, entry.off, 0, flags});
    case IORING_OP_WRITEV:
    case kOpWriteVectorFixed:
      return as("io_uring write", SYS_pwritev2,
                {descriptor, entry.addr, entry.len, entry.off, 0, flags});
    case IORING_OP_SPLICE:
      return as("io_uring splice", SYS_pwritev2, {descriptor, 0, entry.len, entry.off});
    case IORING_OP_FSYNC:
      return as((flags & IORING_FSYNC_DATASYNC) != 0 ? "io_uring fdatasync" : "io_uring fsync",
                SYS_fsync, {descriptor});
    case IORING_OP_FALLOCATE:
      return as("io_uring fallocate", SYS_fallocate,
                {descriptor, entry.len, entry.off, entry.addr});
    case kOpTruncate:
      return as("io_uring ftruncate", SYS_ftruncate, {descriptor, entry.off});
    case IORING_OP_OPENAT:
      return as("io_uring openat", SYS_openat, {descriptor, entry.addr, flags});
    case IORING_OP_OPENAT2:
      return as("io_uring openat2", SYS_openat2, {descriptor, entry.addr, entry.addr2});
    case IORING_OP_RENAMEAT:
      return as("io_uring renameat", SYS_renameat2,
                {descriptor, entry.addr, entry.len, entry.addr2});
    case IORING_OP_LINKAT:
      return as("io_uring linkat", SYS_linkat,
                {descriptor, entry.addr, entry.len, entry.addr2, flags});
    case IORING_OP_UNLINKAT:
      return as("io_uring unlinkat", SYS_unlinkat, {descriptor, entry.addr});
    case IORING_OP_MKDIRAT:
      return as("io_uring mkdirat", SYS_mkdirat, {descriptor, entry.addr});
    case IORING_OP_SYMLINKAT:
      return as("io_uring symlinkat", SYS_symlinkat, {entry.addr, descriptor, entry.addr2});
    case IORING_OP_FSETXATTR:
      return as("io_uring fsetxattr", SYS_fsetxattr, {descriptor});
    case IORING_OP_SETXATTR:
      return as("io_uring setxattr", SYS_setxattr, {entry.addr3});
    default:
      return {};
  }
}

bool IsRead(const io_uring_sqe& entry) {
  return entry.opcode == IORING_OP_READ || entry.opcode == IORING_OP_READV ||
         entry.opcode == IORING_OP_READ_FIXED;
}

// We map the ring only for this long. A mapping would keep its requests alive after the program has
// closed it.
class RingEnter final : public Submission {
 public:
  RingEnter(Tracee tracee, const Arguments& arguments, Ring& ring)
      : tracee_(std::move(tracee)),
        arguments_(arguments),
        ring_(ring),
        layout_(ring.parameters),
        descriptor_(CopyOfDescriptor(tracee_, arguments[0])),
        submissions_(descriptor_, IORING_OFF_SQ_RING,
                     std::max<size_t>(layout_.sq_off.array + layout_.sq_entries * sizeof(uint32_t),
                                      layout_.cq_off.cqes)),
        completions_(descriptor_, IORING_OFF_CQ_RING,
                     layout_.cq_off.cqes + layout_.cq_entries * ResultBytes()),
        entries_(descriptor_, IORING_OFF_SQES, layout_.sq_entries * EntryBytes()),
        head_(submissions_.Counter(layout_.sq_off.head)),
        size_(std::min({static_cast<uint32_t>(arguments[1]),
                        submissions_.Counter(layout_.sq_off.tail) - head_, layout_.sq_entries})),
        known_tail_(ring.known_tail.value_or(Tail())) {}

  size_t size() const override { return size_; }

  AsyncRequest Read(size_t index) override {
    const io_uring_sqe& entry = EntryAt(index);
    AsyncRequest request{CallOfEntry(tracee_, entry), false, (entry.flags & kAnyLink) != 0,
                         (entry.flags & IOSQE_IO_DRAIN) != 0};
    std::string path = tracee_.PathOfDescriptor(entry.fd);
    if ((entry.flags & IOSQE_FIXED_FILE) != 0) {
      const auto file = ring_.files.find(entry.fd);
      request.call.path = path = file == ring_.files.end() ? "" : file->second.handle.path();
      if (!path.empty()) request.call.open = file->second.open;
    }
    const bool opens = request.call.kind == FileCall::Kind::kOpen;
    request.is_awaited = entry.opcode == IORING_OP_FILES_UPDATE || (opens && entry.file_index != 0);
    if (entry.opcode == IORING_OP_CLOSE && entry.file_index != 0)
      ring_.files.erase(entry.file_index - 1);
    if (opens && !request.is_awaited && (request.call.flags & (O_CREAT | O_TRUNC | O_TMPFILE)) == 0)
      request.call = {};

    constexpr std::array kQuick = {IORING_OP_NOP, IORING_OP_CLOSE, IORING_OP_STATX,
                                   IORING_OP_FADVISE, IORING_OP_SYNC_FILE_RANGE};
    struct stat status{};
    request.ends_by_itself = opens || std::ranges::count(kQuick, entry.opcode) > 0 ||
                             (request.links_next && IsRead(entry) &&
                              stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode));
    if (request.links_next && index + 1 < size_ &&
        EntryAt(index + 1).opcode == IORING_OP_LINK_TIMEOUT) {
      request.width = 2;
      request.links_next = (EntryAt(index + 1).flags & kAnyLink) != 0;
    }
    return request;
  }

  Arguments Part(size_t /*first*/, size_t count) const override {
    return {arguments_[0], count, 0, IORING_ENTER_GETEVENTS};
  }

  Arguments Rest(size_t first) const override {
    Arguments rest = arguments_;
    rest[1] = size_ - first;
    return rest;
  }

  void Await(size_t index, int error) override {
    awaited_ = EntryAt(index);
    awaited_index_ = index;
    if ((awaited_.flags & IOSQE_CQE_SKIP_SUCCESS) != 0)
      RefuseRequest("a request on a file posts no result if it succeeds");
    awaited_call_ = Read(index).call;
    looked_at_ = Tail();
    is_made_to_fail_ = error != 0;
    if (is_made_to_fail_) Fail(EntryAt(index), error);
  }

  std::optional<int64_t> TakeResult() override {
    for (const uint32_t tail = Tail(); looked_at_ != tail;) {
      const auto& result = completions_.At<io_uring_cqe>(
          layout_.cq_off.cqes + looked_at_++ % layout_.cq_entries * ResultBytes());
      if (result.user_data != awaited_.user_data) continue;
      NoteFiles(result.res);
      CancelChainAfter(result.res);
      return result.res;
    }
    if ((submissions_.Counter(layout_.sq_off.flags) & IORING_SQ_CQ_OVERFLOW) != 0 &&
        Tail() - completions_.Counter(layout_.cq_off.head) == layout_.cq_entries)
      RefuseRequest("its queue of results overflows");
    return std::nullopt;
  }

  // The kernel counts by a tail of its own, and stores that again when it next posts a result.
  std::function<bool()> Hide() override {
    uint32_t tail = Tail();
    if ((arguments_[3] & IORING_ENTER_GETEVENTS) != 0 ||
        !Tail().compare_exchange_strong(tail, known_tail_))
      return {};
    ring_.known_tail = known_tail_;
    return [memory = completions_, offset = layout_.cq_off.tail, shown = known_tail_,
            tail]() mutable { return memory.Counter(offset).compare_exchange_strong(shown, tail); };
  }

 private:
  size_t EntryBytes() const {
    return sizeof(io_uring_sqe) * ((layout_.flags & IORING_SETUP_SQE128) != 0 ? 2 : 1);
  }
  size_t ResultBytes() const {
    return sizeof(io_uring_cqe) * ((layout_.flags & IORING_SETUP_CQE32) != 0 ? 2 : 1);
  }
  std::atomic<uint32_t>& Tail() const { return completions_.Counter(layout_.cq_off.tail); }

  io_uring_sqe& EntryAt(size_t index) const {
    size_t slot = (head_ + index) % layout_.sq_entries;
    if (layout_.sq_off.array != 0)
      slot = submissions_.At<uint32_t>(layout_.sq_off.array + slot * sizeof(uint32_t)) %
             layout_.sq_entries;
    return entries_.At<io_uring_sqe>(slot * EntryBytes());
  }

  // Turns the entry into a message to its own ring, which is posted as its result.
  void Fail(io_uring_sqe& entry, int error) const {
    const uint64_t tag = entry.user_data;
    entry = {.opcode = IORING_OP_MSG_RING,
             .flags = IOSQE_CQE_SKIP_SUCCESS,
             .fd = static_cast<int32_t>(arguments_[0])};
    entry.off = entry.user_data = tag;
    entry.len = static_cast<uint32_t>(-error);
  }

  void NoteFiles(int64_t result) {
    if (result < 0) return;
    const auto slot_at = [&](uint64_t wanted) {
      return static_cast<uint32_t>(
          static_cast<uint32_t>(wanted) == IORING_FILE_INDEX_ALLOC ? result : wanted - 1);
    };
    if (awaited_.opcode == IORING_OP_FILES_UPDATE) {
      if (static_cast<uint32_t>(awaited_.off) == IORING_FILE_INDEX_ALLOC)
        RefuseRequest("it lets the kernel choose slots for its files");
      ring_.Register(tracee_, static_cast<uint32_t>(awaited_.off), awaited_.addr, result);
    } else if (awaited_call_.kind == FileCall::Kind::kOpen && awaited_.file_index != 0) {
      ring_.files[slot_at(awaited_.file_index)] = {
          Descriptor(open(awaited_call_.path.c_str(), O_PATH | O_CLOEXEC)),
          {0, static_cast<int>(awaited_call_.flags)}};
    } else if (awaited_call_.kind == FileCall::Kind::kWrite && awaited_call_.open &&
               !awaited_call_.offset) {
      ring_.files.at(awaited_.fd).open.position += result;
    }
  }

  // The kernel sees no chain, since its links are submitted one by one.
  void CancelChainAfter(int64_t result) {
    const bool counts_bytes =
        awaited_.opcode == IORING_OP_READ || awaited_.opcode == IORING_OP_WRITE ||
        awaited_.opcode == IORING_OP_READ_FIXED || awaited_.opcode == IORING_OP_WRITE_FIXED;
    // Linux 6 goes on after a sync or a change of a name that fails. Its manual says otherwise, so
    // an injected error keeps to the manual.
    const bool breaks =
        counts_bytes
            ? result != awaited_.len
            : result < 0 && (IsRead(awaited_) || awaited_call_.kind == FileCall::Kind::kWrite ||
                             awaited_call_.kind == FileCall::Kind::kOpen);
    if (!(breaks || is_made_to_fail_) || (awaited_.flags & kAnyLink) != IOSQE_IO_LINK) return;
    for (size_t index = awaited_index_ + 1; index < size_; ++index) {
      const bool goes_on = (EntryAt(index).flags & kAnyLink) != 0;
      Fail(EntryAt(index), ECANCELED);
      if (!goes_on) return;
    }
  }

  const Tracee tracee_;
  const Arguments arguments_;
  Ring& ring_;
  const io_uring_params layout_;
  const Descriptor descriptor_;
  const RingMemory submissions_;
  const RingMemory completions_;
  const RingMemory entries_;
  const uint32_t head_;
  const uint32_t size_;
  const uint32_t known_tail_;

  io_uring_sqe awaited_{};
  size_t awaited_index_ = 0;
  bool is_made_to_fail_ = false;
  FileCall awaited_call_;
  uint32_t looked_at_ = 0;  // the results before this one are of other requests
};

}  // namespace

std::unique_ptr<Submission> RingSubmission(const Tracee& tracee, const Arguments& arguments,
                                           Ring& ring) {
  return std::make_unique<RingEnter>(tracee, arguments, ring);
}

}  // namespace unplug::faults
