#include "fuzz/search/worker_client.h"

#include <fmt/format.h>
#include <unistd.h>

#include "fuzz/case/case_file.h"
#include "fuzz/case/keywords.h"
#include "fuzz/search/encoding.h"

namespace unplug::fuzz {

void WorkerClient::Start(uint64_t seed) { Send(seed, std::to_string(seed)); }

void WorkerClient::Start(const Run& run) {
  Send(run.seed, FormatCase({run}, target_.info().operations));
}

void WorkerClient::Send(uint64_t seed, std::string request) {
  if (std::exchange(spoiled_, false) || !worker_ || !worker_->alive()) {
    worker_ = launcher_ ? launcher_(seed)
                        : std::make_unique<Worker>(
                              [this](const Channel& line) { Serve(line); },
                              !target_.info().is_simulated || options_.advice.is_wanted());
  }
  request_ = std::move(request);
  worker_->Send(request_);
}

Run WorkerClient::Decode(const std::string& request) const {
  if (request.starts_with(keywords::kMagic))
    return ParseCase(request, target_.info().operations).run;
  return GenerateRun(target_, std::stoull(request), limits_);
}

Run WorkerClient::RunOf(const Finding& finding) const { return Decode(finding.run); }

void WorkerClient::Serve(const Channel& channel) const {
  KeepFreedMemory();
  // Or what the code prints would be printed thousands of times.
  if (!target_.info().is_trusted) dup2(STDERR_FILENO, STDOUT_FILENO);
  RunOptions options = options_;
  // Only a worker that clears up is waited for, and asking takes a system call.
  if (!target_.info().is_simulated || options.advice.is_wanted())
    options.observer.has_left = [&] { return channel.HasHungUp(); };
  std::set<std::string> found;
  for (RunContext context;;) {
    const std::string request = channel.Request();
    const Run run = Decode(request);
    if (!target_.info().is_trusted) channel.Note("");
    if (options.advice.is_wanted()) LimitProcessorTime(Seconds::max());
    // Only a campaign sends seeds.
    const bool hurries = !target_.info().is_simulated && !request.starts_with(keywords::kMagic);
    options.known = hurries ? found : std::set<std::string>();
    const RunResult result = fuzz::Perform(target_, run, context, options);
    if (hurries && result.finding()) found.insert(result.finding()->id());
    channel.Reply(EncodeResult(result));
  }
}

void WorkerClient::Abandon() {
  if (worker_->Await()) {
    Finish();
  } else {
    worker_.reset();
  }
}

RunResult WorkerClient::Finish() {
  while (!target_.info().is_trusted && !worker_->Await()) worker_->EndIfStuck(kStuckAfter);
  RunResult result = worker_->Finish();
  spoiled_ = result.finding() && !target_.info().is_trusted;
  if (!result.finding() || !result.finding()->run.empty()) return result;
  Finding& death = result.findings[0];
  const std::string request = launcher_ ? worker_->note() : request_;
  if (request.empty()) {
    throw std::runtime_error(fmt::format("a worker ended before its first run: {}\n{}",
                                         death.failure.message, fmt::join(death.story, "\n")));
  }
  const Run run = Decode(request);
  death.seed = run.seed;
  death.operations = run.operation_count();
  death.run = FormatCase({run}, target_.info().operations);
  return result;
}

}  // namespace unplug::fuzz
