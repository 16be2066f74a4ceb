// A place where one state after another is laid out, and a command is run on it.
#pragma once

#include "faults/mirror.h"
#include "fuzz/targets/program/job.h"

namespace unplug::fuzz {

// A child process, which ends with this object and takes all that it started along. Errors throw
// std::runtime_error.
class Stage {
 public:
  // Makes its own folder in `scratch`. If it can isolate itself, it has its own view of the
  // workplace's directory; otherwise it uses the real one.
  Stage(const std::string& scratch, const faults::Workplace& workplace, Isolation isolation);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  ~Stage();

  // Why it is not isolated, or empty.
  const std::string& obstacle() const { return obstacle_; }

  // One that is not isolated can only copy.
  void Start(Layout layout, const faults::Image& image, const Job& job);
  // Becomes readable when the job has ended.
  int descriptor() const { return socket_.get(); }
  Outcome Finish(const Monitor& monitor);

 private:
  void LayOut(Layout layout, const faults::Image& image);

  std::string folder_;
  std::string directory_;
  faults::Descriptor socket_;
  pid_t process_ = 0;
  std::string obstacle_;
  faults::Descriptor memory_copy_;
  faults::Descriptor lower_;
  faults::Descriptor spare_;
  std::optional<faults::Mirror> mirror_;  // of the lower folder
};

// Runs one job on the workplace's directory as it is.
Outcome RunInPlace(const Job& job, const std::string& scratch, const faults::Workplace& workplace,
                   const Monitor& monitor);

}  // namespace unplug::fuzz
