#include "faults/process/criu_probe.h"

#include <fmt/core.h>

#include "faults/process/recorder.h"

namespace unplug::faults {
namespace {

void WorkUntil(Recorder& recorder, const std::function<bool()>& done) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!done() && !recorder.all_ended() && std::chrono::steady_clock::now() < end)
    recorder.Work(std::chrono::milliseconds(100));
}

void Try(const std::string& criu) {
  const ScratchDirectory scratch;
  const std::string disk = scratch.path() + "/disk";
  ResetDirectory(disk);
  BlockStore store;
  const RecorderOptions options{.exec_context = {disk},
                                .output = OutputCapture::Kind::kPipe,
                                .criu = criu,
                                .scratch = scratch.path()};
  std::optional<Recorder> recorder(std::in_place, options, store);
  const Recorder::Process shell =
      recorder->Start(Command::Shell("word=kept; echo $word > file"), Recorder::Role::kSilent);
  recorder->PauseAtNextFallibleCall();
  WorkUntil(*recorder, [&] { return recorder->paused(); });
  const Snapshot snapshot = recorder->TakeSnapshot();
  recorder.reset();
  ResetDirectory(disk);

  recorder.emplace(options, store, &snapshot);
  WorkUntil(*recorder, [&] { return recorder->StatusOf(shell).has_value(); });
  const bool ended_well = recorder->StatusOf(shell) == 0;
  if (!ended_well || recorder->Finish().end.FileBytes() == 0)
    throw CriuError("a restored shell did not go on with its work");
}

}  // namespace

std::string FindWorkingCriu() {
  if (geteuid() != 0) throw CriuError("only root can save a process that is being recorded");
  std::string problem = "there is no criu; scripts/setup-criu.sh fetches one";
  for (const std::string& criu : CriuCandidates()) {
    try {
      Try(criu);
      return criu;
    } catch (const std::runtime_error& error) {
      problem = fmt::format("{} does not work here: {}", criu, error.what());
    }
  }
  throw CriuError(problem);
}

}  // namespace unplug::faults
