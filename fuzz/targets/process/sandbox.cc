#include "fuzz/targets/process/sandbox.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "faults/system/child.h"
#include "fuzz/search/channel.h"
#include "fuzz/targets/process/sandbox_process.h"

namespace unplug::fuzz {

using faults::Checked;
using faults::Descriptor;
using faults::ResetDirectory;

Sandbox::Sandbox(const std::string& scratch, const faults::ExecContext& exec_context,
                 Isolation isolation)
    : dir_(scratch + "/stage-XXXXXX"), directory_(exec_context.directory) {
  if (mkdtemp(dir_.data()) == nullptr) faults::ThrowErrno("make a directory in", scratch);
  const std::string memory = dir_ + "/memory";
  ResetDirectory(memory);
  // Another user must reach the file of promises.
  for (const std::string& path : {dir_, memory}) chmod(path.c_str(), 0711);

  std::array<int, 2> ends{};
  Checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "connect a process");
  socket_ = Descriptor(ends[0]);
  {
    const Descriptor theirs(ends[1]);
    process_ = Checked(fork(), "start a process");
    if (process_ == 0) ServeAsSandbox(theirs.get(), dir_, exec_context, isolation);
  }
  error_ = ReceiveMessage(descriptor()).value_or("its process died");
  if (!error_.empty()) return;
  const std::string path = fmt::format("/proc/{}/cwd/{}", process_, kMemoryCopyDirectory);
  memory_copy_ = Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

Sandbox::~Sandbox() {
  socket_ = {};
  faults::AwaitChild(process_);
}

void Sandbox::LayOut(Layout layout, const faults::Image& image) {
  if (layout == Layout::kCopyInMemory) return faults::Mirror(memory_copy_.get()).Materialize(image);
  if (layout == Layout::kCopy) {
    const std::string path = error_.empty() ? dir_ + '/' + kCopyDirectory : directory_;
    return faults::Mirror(ResetDirectory(path).get()).Materialize(image);
  }
  if (!mirror_) {
    lower_ = ResetDirectory(dir_ + '/' + kLowerDirectory);
    spare_ = ResetDirectory(dir_ + '/' + kSpareDirectory);
    mirror_.emplace(lower_.get(), spare_.get());
  }
  mirror_->Materialize(image);
}

void Sandbox::Start(Layout layout, const faults::Image& image, const Job& job) {
  if (layout == Layout::kCopyInMemory && !memory_copy_) layout = Layout::kCopy;
  if (layout != Layout::kAsItIs) LayOut(layout, image);
  // If the process has gone, Finish finds out.
  SendMessage(descriptor(), EncodeJob(layout, job));
}

JobResult Sandbox::Finish(const Monitor& monitor) {
  for (pollfd wait{descriptor(), POLLIN, 0}; poll(&wait, 1, 100) <= 0;) monitor.StopIfInterrupted();
  const std::optional<std::string> reply = ReceiveMessage(descriptor());
  if (!reply) throw std::runtime_error("the process that runs the judge was killed");
  JobResult result = DecodeJobResult(*reply);
  if (!result.problem.empty()) throw std::runtime_error(result.problem);
  return result;
}

JobResult RunInPlace(const Job& job, const std::string& scratch,
                     const faults::ExecContext& exec_context, const Monitor& monitor) {
  Sandbox sandbox(scratch, exec_context, Isolation::kNone);
  sandbox.Start(Layout::kAsItIs, {}, job);
  return sandbox.Finish(monitor);
}

}  // namespace unplug::fuzz
