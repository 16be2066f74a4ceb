// Small programs that put "row 1" into the file "log" through io_uring or Linux AIO, each with one
// flaw: async_programs NAME [fixed]
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <thread>
#include <utility>

#include "tests/support/plain_calls.h"

namespace unplug::testing {
namespace {

constexpr std::string_view kRow = "row 1\n";

uint64_t AddressOf(const void* object) { return reinterpret_cast<uint64_t>(object); }

class Ring {
 public:
  explicit Ring(uint32_t flags = 0)
      : layout_{.flags = flags},
        ring_(static_cast<int>(Must(syscall(SYS_io_uring_setup, 16, &layout_)))) {}

  int descriptor() const { return ring_; }

  io_uring_sqe& Add(uint8_t operation, int file, uint8_t flags = 0) {
    const uint32_t slot = Counter(layout_.sq_off.tail)++ % layout_.sq_entries;
    Counter(layout_.sq_off.array + slot * sizeof(uint32_t)) = slot;
    ++added_;
    return entries_[slot] = {.opcode = operation, .flags = flags, .fd = file};
  }
  void AddWrite(int file, uint8_t flags = 0) {
    io_uring_sqe& entry = Add(IORING_OP_WRITE, file, flags);
    entry.addr = AddressOf(kRow.data());
    entry.len = kRow.size();
  }

  void Submit(bool waits) {
    const uint32_t count = std::exchange(added_, 0);
    Must(syscall(SYS_io_uring_enter, ring_, count, waits ? count : 0,
                 waits ? IORING_ENTER_GETEVENTS : 0, nullptr, 0) == count
             ? 0
             : -1);
  }

  // Returns the next result, and leaves it in the queue. It makes no call if there is one already.
  int Peek() {
    while (Counter(layout_.cq_off.head) == Counter(layout_.cq_off.tail))
      syscall(SYS_io_uring_enter, ring_, 0, 1, IORING_ENTER_GETEVENTS, nullptr, 0);
    return reinterpret_cast<io_uring_cqe*>(
               queues_ + layout_.cq_off.cqes)[Counter(layout_.cq_off.head) % layout_.cq_entries]
        .res;
  }
  int Take() {
    const int result = Peek();
    ++Counter(layout_.cq_off.head);
    return result;
  }
  void TakeSuccesses(int count) {
    while (count-- > 0) Must(Take());
  }

 private:
  void* Map(off_t part) const {
    return mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring_, part);
  }
  std::atomic<uint32_t>& Counter(size_t offset) {
    return *reinterpret_cast<std::atomic<uint32_t>*>(queues_ + offset);
  }

  io_uring_params layout_;
  const int ring_;
  char* const queues_ = static_cast<char*>(Map(IORING_OFF_SQ_RING));
  io_uring_sqe* const entries_ = static_cast<io_uring_sqe*>(Map(IORING_OFF_SQES));
  uint32_t added_ = 0;
};

// Submits a write and a sync together, with these flags.
void WriteAndSync(uint8_t of_write, uint8_t of_sync, uint32_t of_ring = 0) {
  Ring ring(of_ring);
  const int log = Open("log");
  ring.AddWrite(log, of_write);
  ring.Add(IORING_OP_FSYNC, log, of_sync);
  ring.Submit(true);
  ring.TakeSuccesses(2);
  Promise("row 1");
}

// The twin looks at the result, with no call and without taking it.
void SyncsWithoutLooking(bool fixed) {
  Ring ring;
  const int log = Open("log");
  ring.AddWrite(log);
  ring.Submit(false);
  if (fixed) Must(ring.Peek());
  Must(fsync(log));
  ring.TakeSuccesses(1);
  Promise("row 1");
}

void PromisesWithoutLooking(bool fixed) {
  Ring ring;
  const int log = Open("log");
  ring.AddWrite(log, IOSQE_IO_LINK);
  ring.Add(IORING_OP_FSYNC, log);
  ring.Submit(false);
  if (fixed) ring.TakeSuccesses(2);
  Promise("row 1");
  if (!fixed) ring.TakeSuccesses(2);
}

// One chain opens a file into a slot, fills it and renames it. The rename does not wait for the
// sync.
void RenamesBesideSync(bool fixed) {
  Ring ring;
  constexpr std::array kSlots = {-1};
  Must(syscall(SYS_io_uring_register, ring.descriptor(), IORING_REGISTER_FILES, kSlots.data(), 1));
  io_uring_sqe& opening = ring.Add(IORING_OP_OPENAT, AT_FDCWD, IOSQE_IO_LINK);
  opening.addr = AddressOf("new");
  opening.open_flags = O_WRONLY | O_CREAT;
  opening.len = 0644;
  opening.file_index = 1;
  ring.Add(IORING_OP_FALLOCATE, 0, IOSQE_IO_LINK | IOSQE_FIXED_FILE).addr = kRow.size();
  ring.AddWrite(0, IOSQE_IO_LINK | IOSQE_FIXED_FILE);
  ring.Add(IORING_OP_FSYNC, 0, IOSQE_FIXED_FILE | (fixed ? IOSQE_IO_LINK : 0));
  io_uring_sqe& renaming = ring.Add(IORING_OP_RENAMEAT, AT_FDCWD);
  renaming.addr = AddressOf("new");
  renaming.len = AT_FDCWD;
  renaming.addr2 = AddressOf("log");
  ring.Submit(true);
  ring.TakeSuccesses(5);
  SyncDirectory();
  Promise("row 1");
}

// Another thread takes the results, and does not look at that of the sync.
void IgnoresFailedSync(bool fixed) {
  Ring ring;
  const int log = Open("log");
  Must(syscall(SYS_io_uring_register, ring.descriptor(), IORING_REGISTER_FILES, &log, 1));
  const std::jthread reaper([&] {
    Must(ring.Take());
    if (ring.Take() >= 0 || !fixed) Promise("row 1");
  });
  ring.AddWrite(0, IOSQE_IO_LINK | IOSQE_FIXED_FILE);
  ring.Add(IORING_OP_FSYNC, 0, IOSQE_FIXED_FILE);
  ring.Submit(false);
}

// Only the twin can do without a polling kernel thread.
void FallsBack(bool fixed) {
  io_uring_params layout{.flags = IORING_SETUP_SQPOLL};
  if (syscall(SYS_io_uring_setup, 2, &layout) >= 0 || !fixed) std::_Exit(1);
  const int log = Open("log");
  Write(log, std::string(kRow));
  Must(fsync(log));
  Promise("row 1");
}

// Submits a write, and then a sync. Only the twin takes the write's result in between.
void AioSyncsEarly(bool fixed) {
  aio_context_t context = 0;
  Must(syscall(SYS_io_setup, 4, &context));
  const auto log = static_cast<uint32_t>(Open("log"));
  const iocb writing{.aio_lio_opcode = IOCB_CMD_PWRITE,
                     .aio_fildes = log,
                     .aio_buf = AddressOf(kRow.data()),
                     .aio_nbytes = kRow.size()};
  const iocb syncing{.aio_lio_opcode = IOCB_CMD_FDSYNC, .aio_fildes = log};
  std::array blocks = {&writing, &syncing};
  std::array<io_event, 2> events{};
  const int count = fixed ? 1 : 2;
  for (int first = 0; first < 2; first += count) {
    Must(syscall(SYS_io_submit, context, count, &blocks.at(first)) == count ? 0 : -1);
    Must(syscall(SYS_io_getevents, context, count, count, events.data(), nullptr));
  }
  Promise("row 1");
}

int Run(int argc, char** argv) {
  return RunNamed(
      {{"no-link", [](bool fixed) { WriteAndSync(fixed ? IOSQE_IO_LINK : 0, 0); }},
       {"no-drain",
        [](bool fixed) {
          WriteAndSync(0, fixed ? IOSQE_IO_DRAIN : 0,
                       IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
        }},
       {"no-result", [](bool) { WriteAndSync(IOSQE_IO_LINK | IOSQE_CQE_SKIP_SUCCESS, 0); }},
       {"syncs-without-looking", SyncsWithoutLooking},
       {"promises-without-looking", PromisesWithoutLooking},
       {"renames-beside-sync", RenamesBesideSync},
       {"ignores-failed-sync", IgnoresFailedSync},
       {"falls-back", FallsBack},
       {"aio-syncs-early", AioSyncsEarly}},
      argc, argv);
}

}  // namespace
}  // namespace unplug::testing

int main(int argc, char** argv) { return unplug::testing::Run(argc, argv); }
