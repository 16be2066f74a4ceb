#include <linux/aio_abi.h>
#include <sys/syscall.h>

#include "faults/process/submission.h"

namespace unplug::faults {
namespace {

// The start of the memory at the address of an AIO context. The results follow it, in a circle.
struct AioRing {
  uint32_t id;
  uint32_t size;
  uint32_t head;
  uint32_t tail;
  std::array<uint32_t, 4> rest;
};

class Aio final : public Submission {
 public:
  Aio(Tracee tracee, const Arguments& arguments)
      : tracee_(std::move(tracee)), arguments_(arguments) {}

  size_t size() const override { return std::min<uint64_t>(arguments_[1], Ring().size); }

  AsyncRequest Read(size_t index) override {
    const auto block = tracee_.ReadObject<iocb>(AddressOf(index));
    const auto as = [&](uint64_t number, std::string_view name) {
      const uint64_t vectors = block.aio_lio_opcode == IOCB_CMD_PWRITEV ? block.aio_buf : 0;
      FileCall call = Decode(
          tracee_, number,
          {block.aio_fildes, vectors, block.aio_nbytes, static_cast<uint64_t>(block.aio_offset), 0,
           static_cast<uint64_t>(block.aio_rw_flags)});
      call.name = name;
      // There is no way to have a request complete with an error of our choice.
      call.fallible.reset();
      return AsyncRequest{call};
    };
    switch (block.aio_lio_opcode) {
      case IOCB_CMD_PWRITE:
      case IOCB_CMD_PWRITEV:
        return as(SYS_pwritev2, "AIO write");
      case IOCB_CMD_FSYNC:
        return as(SYS_fsync, "AIO fsync");
      case IOCB_CMD_FDSYNC:
        return as(SYS_fdatasync, "AIO fdatasync");
      default:
        return {};
    }
  }

  Arguments Part(size_t first, size_t count) const override {
    return {arguments_[0], count, arguments_[2] + first * sizeof(uint64_t)};
  }
  Arguments Rest(size_t first) const override {
    return Part(first, size() - std::min(first, size()));
  }

  void Await(size_t index, int /*error*/) override {
    awaited_ = AddressOf(index);
    signals_ = (tracee_.ReadObject<iocb>(awaited_).aio_flags & IOCB_FLAG_RESFD) != 0;
    slot_ = Ring().tail;
  }

  std::optional<int64_t> TakeResult() override {
    for (const AioRing ring = Ring(); slot_ != ring.tail && ring.size > 0;
         slot_ = (slot_ + 1) % ring.size) {
      const auto event =
          tracee_.ReadObject<io_event>(arguments_[0] + sizeof(ring) + slot_ * sizeof(io_event));
      if (event.obj == awaited_) return event.res;
    }
    return std::nullopt;
  }

  // Whoever takes a result moves the head past it. An eventfd tells of one without that.
  std::function<bool()> TestForSeen() const override {
    if (signals_) return {};
    return [process = Tracee(tracee_.Process()), context = arguments_[0], slot = slot_] {
      const auto ring = process.ReadObject<AioRing>(context);
      const auto past_head = [&](uint32_t other) {
        return (other + ring.size - ring.head) % ring.size;
      };
      return ring.size == 0 || past_head(slot) >= past_head(ring.tail);
    };
  }

 private:
  AioRing Ring() const { return tracee_.ReadObject<AioRing>(arguments_[0]); }
  uint64_t AddressOf(size_t index) const {
    return tracee_.ReadWord(arguments_[2] + index * sizeof(uint64_t));
  }

  const Tracee tracee_;
  const Arguments arguments_;
  uint64_t awaited_ = 0;  // the address of its control block
  bool signals_ = false;
  uint32_t slot_ = 0;  // the next to look at, and then that of the result
};

}  // namespace

std::unique_ptr<Submission> AioSubmission(const Tracee& tracee, const Arguments& arguments) {
  return std::make_unique<Aio>(tracee, arguments);
}

}  // namespace unplug::faults
