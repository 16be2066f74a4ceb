#include "fuzz/targets/program/stage.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "faults/child.h"
#include "fuzz/core/channel.h"
#include "fuzz/targets/program/stage_process.h"

namespace unplug::fuzz {

using faults::Checked;
using faults::Descriptor;
using faults::ResetDirectory;

Stage::Stage(const std::string& scratch, const faults::Workplace& workplace, Isolation isolation)
    : folder_(scratch + "/stage-XXXXXX"), directory_(workplace.directory) {
  if (mkdtemp(folder_.data()) == nullptr) faults::ThrowErrno("make a folder in", scratch);
  const std::string memory = folder_ + "/memory";
  ResetDirectory(memory);
  // Another user must reach the file of promises.
  for (const std::string& path : {folder_, memory}) chmod(path.c_str(), 0711);

  std::array<int, 2> ends{};
  Checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "connect a process");
  socket_ = Descriptor(ends[0]);
  {
    const Descriptor theirs(ends[1]);
    process_ = Checked(fork(), "start a process");
    if (process_ == 0) ServeAsStage(theirs.get(), folder_, workplace, isolation);
  }
  obstacle_ = ReceiveMessage(descriptor()).value_or("its process died");
  if (!obstacle_.empty()) return;
  const std::string path = fmt::format("/proc/{}/cwd/{}", process_, kMemoryCopyFolder);
  memory_copy_ = Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

Stage::~Stage() {
  socket_ = {};
  faults::AwaitChild(process_);
}

void Stage::LayOut(Layout layout, const faults::Image& image) {
  if (layout == Layout::kCopyInMemory) return faults::Mirror(memory_copy_.get()).Show(image);
  if (layout == Layout::kCopy) {
    const std::string path = obstacle_.empty() ? folder_ + '/' + kCopyFolder : directory_;
    return faults::Mirror(ResetDirectory(path).get()).Show(image);
  }
  if (!mirror_) {
    lower_ = ResetDirectory(folder_ + '/' + kLowerFolder);
    spare_ = ResetDirectory(folder_ + '/' + kSpareFolder);
    mirror_.emplace(lower_.get(), spare_.get());
  }
  mirror_->Show(image);
}

void Stage::Start(Layout layout, const faults::Image& image, const Job& job) {
  if (layout == Layout::kCopyInMemory && !memory_copy_) layout = Layout::kCopy;
  if (layout != Layout::kAsItIs) LayOut(layout, image);
  // If the process has gone, Finish finds out.
  SendMessage(descriptor(), EncodeJob(layout, job));
}

Outcome Stage::Finish(const Monitor& monitor) {
  for (pollfd wait{descriptor(), POLLIN, 0}; poll(&wait, 1, 100) <= 0;) monitor.StopIfInterrupted();
  const std::optional<std::string> reply = ReceiveMessage(descriptor());
  if (!reply) throw std::runtime_error("the process that runs the judge was killed");
  Outcome outcome = DecodeOutcome(*reply);
  if (!outcome.problem.empty()) throw std::runtime_error(outcome.problem);
  return outcome;
}

Outcome RunInPlace(const Job& job, const std::string& scratch, const faults::Workplace& workplace,
                   const Monitor& monitor) {
  Stage stage(scratch, workplace, Isolation::kNone);
  stage.Start(Layout::kAsItIs, {}, job);
  return stage.Finish(monitor);
}

}  // namespace unplug::fuzz
