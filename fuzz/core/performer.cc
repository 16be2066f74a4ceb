#include "fuzz/core/performer.h"

#include <fmt/core.h>

#include "fuzz/core/case_file.h"
#include "fuzz/core/case_words.h"

namespace unplug::fuzz {
namespace {

constexpr uint64_t kRepeatOdds = 50;

}  // namespace

void Performer::Start(uint64_t seed) { Send(std::to_string(seed)); }

void Performer::Start(const Run& run) { Send(FormatCase({run}, target_.OperationNames())); }

void Performer::Send(std::string request) {
  if (!worker_ || !worker_->alive())
    worker_ = std::make_unique<Worker>([this](const std::string& text) { return Serve(text); });
  request_ = std::move(request);
  worker_->Start(request_);
}

Run Performer::Decode(const std::string& request) const {
  if (request.starts_with(case_words::kMagic))
    return ParseCase(request, target_.OperationNames()).run;
  return GenerateRun(target_, std::stoull(request), limits_);
}

Run Performer::RunOf(const Finding& finding) const { return Decode(finding.run); }

RunResult Performer::Serve(const std::string& request) {
  const Run run = Decode(request);
  RunResult result = fuzz::Perform(target_, run, fibers_, audience_);
  if (result.finding || run.seed % kRepeatOdds != 0) return result;
  if (const uint64_t again = fuzz::Perform(target_, Decode(request), fibers_).digest;
      again != result.digest) {
    const std::string message =
        fmt::format("the same run gave the digests {:016x} and {:016x}", result.digest, again);
    result.finding = Finding{{"nondeterminism", "digest", message}};
  }
  return result;
}

RunResult Performer::Finish() {
  RunResult result = worker_->Finish();
  if (result.finding && result.finding->run.empty()) {
    const Run run = Decode(request_);
    result.finding->seed = run.seed;
    result.finding->operations = run.operation_count();
    result.finding->run = FormatCase({run}, target_.OperationNames());
  }
  return result;
}

}  // namespace unplug::fuzz
