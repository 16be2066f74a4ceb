// The system calls that can change a file, or make it durable, and what their arguments mean.
#pragma once

#include <linux/filter.h>

#include "faults/model/injector.h"
#include "faults/process/tracee.h"

namespace unplug::faults {

using Arguments = std::array<uint64_t, 6>;

struct FileCall {
  enum class Kind : uint8_t {
    kOther,
    kWrite,    // as many bytes as it returns
    kResize,   // and changes no byte; with a length, it reserves that range
    kRewrite,  // any bytes in the range, and the length
    kOpen,
    kName,  // makes or removes `path`
    kLink,
    kRename,
    kTraits,  // the mode, the owner or an extended attribute
    kTime,
    kSync,
    kSyncAll,  // the file system of `path`, or all of them
    kMap,
    kProtect,    // makes memory writable
    kSyncRange,  // of memory
    kRead,
    kAsync,  // sets up io_uring, or submits to it or to Linux AIO
  };

  // Returns how many bytes a write can write at most.
  uint64_t MostBytes(const Tracee& tracee) const;

  Kind kind{};
  std::string_view name;
  // As we can open them.
  std::string path;
  std::string source;
  bool follows = true;  // a symlink at the end of `source`, or else of `path`
  uint64_t descriptor = 0;
  std::optional<uint64_t> offset;  // nothing for the descriptor's position
  uint64_t length = 0;             // for a read or a write, only if its third argument holds that
  // What a write was given: so many bytes, or so many iovecs at the address `vectors`.
  uint64_t count = 0;
  uint64_t vectors = 0;
  uint64_t cuts_at = 0;  // the length that a truncation gives its file
  // Those of open, of a write as RWF_ bits, or of a mapping as PROT_ bits.
  uint64_t flags = 0;
  std::optional<uint64_t> input;         // a descriptor that it copies from
  std::optional<Call> fallible;          // as an injection knows it
  std::optional<Tracee::OpenFile> open;  // of a file that has no descriptor, but a slot in a ring
};

FileCall Decode(const Tracee& tracee, uint64_t number, const Arguments& arguments);

// Returns the names of all that Decode knows on this architecture.
std::vector<std::string> KnownCalls();

// Whether the call asks for the processors that a task may use, or passes them on.
bool ShowsProcessors(int64_t number);

// Returns a seccomp program that stops at the calls of both functions. Reads are many, and matter
// only if they may be made to fail. `with_kills` adds the calls that send SIGKILL.
std::vector<sock_filter> BuildFilter(bool with_reads, bool with_kills);

}  // namespace unplug::faults
