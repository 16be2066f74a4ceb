// A place where one state after another is laid out, and a command is run on it.
#pragma once

#include "faults/system/mirror.h"
#include "fuzz/targets/process/job.h"

namespace unplug::fuzz {

// A child process, which ends with this object and takes all that it started along. Errors throw
// std::runtime_error.
class Sandbox {
 public:
  // Makes its own directory in `scratch`. If it can isolate itself, it has its own view of the
  // context's directory; otherwise it uses the real one.
  Sandbox(const std::string& scratch, const faults::ExecContext& exec_context, Isolation isolation);
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  // Returns why it is not isolated, or empty.
  const std::string& error() const { return error_; }

  // Lays the state out, and starts the job. One that is not isolated can only copy.
  void Start(Layout layout, const faults::Image& image, const Job& job);
  // Becomes readable when the job has ended.
  int descriptor() const { return socket_.get(); }
  JobResult Finish(const Monitor& monitor);

 private:
  void LayOut(Layout layout, const faults::Image& image);

  std::string dir_;
  std::string directory_;
  faults::Descriptor socket_;
  pid_t process_ = 0;
  std::string error_;
  faults::Descriptor memory_copy_;
  faults::Descriptor lower_;
  faults::Descriptor spare_;
  std::optional<faults::Mirror> mirror_;  // of the lower directory
};

// Runs one job on the context's directory as it is.
JobResult RunInPlace(const Job& job, const std::string& scratch,
                     const faults::ExecContext& exec_context, const Monitor& monitor);

}  // namespace unplug::fuzz
