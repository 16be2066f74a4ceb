// One call that submits asynchronous requests: io_uring_enter, or io_submit.
#pragma once

#include <functional>
#include <memory>

#include "faults/process/file_call.h"

namespace unplug::faults {

struct AsyncRequest {
  FileCall call;  // the system call that would do the same; of no kind if it changes no file
  bool ends_by_itself = false;  // it waits for no other process
  bool links_next = false;      // the next request starts only once this one is complete
  bool drains = false;          // it starts after all earlier requests, and before all later ones
  bool is_awaited = false;      // its result is needed, whatever its call
  size_t width = 1;             // of the entries that must be submitted together
};

// Requests count from zero. The task is stopped whenever a function is called.
class Submission {
 public:
  virtual ~Submission() = default;

  virtual size_t size() const = 0;
  // Reads a request that has not been submitted yet.
  virtual AsyncRequest Read(size_t index) = 0;
  // Returns the arguments of a call that submits so many requests, and waits for none. With none,
  // it only lets the kernel post the results that it has.
  virtual Arguments Part(size_t first, size_t count) const = 0;
  // Returns those of the call that the task meant, without the requests before this one.
  virtual Arguments Rest(size_t first) const = 0;
  // Starts to look out for the result of a request that is about to be submitted. With an errno,
  // the request is to fail with that and do nothing.
  virtual void Await(size_t index, int error) = 0;
  // Returns that result, once it has been posted.
  virtual std::optional<int64_t> TakeResult() = 0;
  // Returns a test for whether the program can have seen that result by now. With none, it can as
  // soon as it runs again, unless Hide prevents that.
  virtual std::function<bool()> TestForSeen() const { return {}; }
  // Takes the results out of the program's sight again, as if the disk were slow. Returns a
  // function that brings them back, and says whether they have stayed hidden; or none if it cannot.
  virtual std::function<bool()> Hide() { return {}; }
};

// Returns the submission of an io_submit.
std::unique_ptr<Submission> AioSubmission(const Tracee& tracee, const Arguments& arguments);

}  // namespace unplug::faults
