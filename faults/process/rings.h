// What the recorder must remember of the io_uring instances of its programs.
#pragma once

#include <linux/io_uring.h>

#include <map>

#include "faults/process/submission.h"
#include "faults/system/descriptor.h"

namespace unplug::faults {

struct Ring {
  // A registered file. The handle is of O_PATH, so it keeps no lock of the program's alive.
  struct File {
    Descriptor handle;
    Tracee::OpenFile open;
  };

  // Puts the task's descriptors at this address into `count` slots.
  void Register(const Tracee& tracee, uint32_t first_slot, uint64_t address, uint64_t count);

  io_uring_params parameters{};
  std::map<uint32_t, File> files;  // by slot
  // The completion queue's tail as the program knows it, while it has not seen the latest results.
  std::optional<uint32_t> known_tail;
};

// Returns the submission of an io_uring_enter. Throws std::runtime_error, as its functions do, for
// what cannot be recorded. The ring outlives it.
std::unique_ptr<Submission> RingSubmission(const Tracee& tracee, const Arguments& arguments,
                                           Ring& ring);

class Rings {
 public:
  struct Refusal {
    int error = 0;
    std::string_view what;  // in words; empty if it only saves the program time
  };

  // Returns why this io_uring_setup or io_uring_register must fail, since it would lead to I/O that
  // cannot be seen.
  static std::optional<Refusal> RefusalOf(const Tracee& tracee, int64_t number,
                                          const Arguments& arguments);
  // Notes what either call has done, once it has succeeded.
  void Note(const Tracee& tracee, int64_t number, const Arguments& arguments, int64_t result);
  // Returns the ring of this descriptor, or null.
  Ring* Find(const Tracee& tracee, uint64_t descriptor);
  // Notes that the programs can have seen all results.
  void ForgetKnownTails();

 private:
  std::map<ino_t, Ring> rings_;
};

}  // namespace unplug::faults
