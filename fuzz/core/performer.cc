#include "fuzz/core/performer.h"

#include <fmt/format.h>
#include <unistd.h>

#include "fuzz/core/case_file.h"
#include "fuzz/core/case_words.h"
#include "fuzz/core/encoding.h"

namespace unplug::fuzz {

void Performer::Start(uint64_t seed) { Send(seed, std::to_string(seed)); }

void Performer::Start(const Run& run) {
  Send(run.seed, FormatCase({run}, target_.OperationNames()));
}

void Performer::Send(uint64_t seed, std::string request) {
  if (std::exchange(spoiled_, false) || !worker_ || !worker_->alive()) {
    worker_ = launcher_ ? launcher_(seed)
                        : std::make_unique<Worker>([this](const Channel& line) { Serve(line); },
                                                   !target_.is_simulated());
  }
  request_ = std::move(request);
  worker_->Send(request_);
}

Run Performer::Decode(const std::string& request) const {
  if (request.starts_with(case_words::kMagic))
    return ParseCase(request, target_.OperationNames()).run;
  return GenerateRun(target_, std::stoull(request), limits_);
}

Run Performer::RunOf(const Finding& finding) const { return Decode(finding.run); }

void Performer::Serve(const Channel& channel) const {
  KeepFreedMemory();
  // Or what the code prints would be printed thousands of times.
  if (!target_.is_trusted()) dup2(STDERR_FILENO, STDOUT_FILENO);
  Audience audience = audience_;
  audience.has_left = [&] { return channel.HasHungUp(); };
  for (faults::FiberPool fibers;;) {
    const Run run = Decode(channel.Request());
    if (!target_.is_trusted()) channel.Note("");
    channel.Reply(EncodeResult(target_.Perform(run, fibers, audience)));
  }
}

void Performer::Abandon() {
  if (worker_->Await()) {
    Finish();
  } else {
    worker_.reset();
  }
}

RunResult Performer::Finish() {
  while (!target_.is_trusted() && !worker_->Await()) worker_->EndIfStuck(kStuckAfter);
  RunResult result = worker_->Finish();
  spoiled_ = result.finding && !target_.is_trusted();
  if (!result.finding || !result.finding->run.empty()) return result;
  Finding& death = *result.finding;
  const std::string request = launcher_ ? worker_->note() : request_;
  if (request.empty()) {
    throw std::runtime_error(fmt::format("a worker ended before its first run: {}\n{}",
                                         death.failure.message, fmt::join(death.story, "\n")));
  }
  const Run run = Decode(request);
  death.seed = run.seed;
  death.operations = run.operation_count();
  death.run = FormatCase({run}, target_.OperationNames());
  return result;
}

}  // namespace unplug::fuzz
