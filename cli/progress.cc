#include "cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "cli/conclusion.h"
#include "cli/interrupt.h"
#include "fuzz/report/phrases.h"
#include "fuzz/report/report.h"

namespace unplug::cli {
namespace {

bool IsTerminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

void AddProgress(fuzz::CampaignOptions& options) {
  options.observer.has_left = Interrupted;
  options.progress = [live = IsTerminal(STDERR_FILENO),
                      shown_at = options.resumed ? options.resumed->seconds : 0,
                      inner = options.progress](const fuzz::Summary& so_far) mutable {
    const double plain_interval = so_far.seconds < 120 ? 10 : 60;
    if (so_far.seconds - shown_at >= (live ? 0.2 : plain_interval)) {
      shown_at = so_far.seconds;
      fmt::print(stderr, "{}{}{}", live ? "\r" : "", fuzz::ProgressLine(so_far),
                 live ? "\x1b[K" : "\n");
    }
    return inner(so_far) && !Interrupted();
  };
}

fuzz::Summary RunWithProgress(const fuzz::Target& target, fuzz::CampaignOptions options) {
  AddProgress(options);
  fuzz::Summary summary = fuzz::RunCampaign(target, options);
  std::fputs(ClearProgress(), stderr);
  return summary;
}

const char* ClearProgress() { return IsTerminal(STDERR_FILENO) ? "\r\x1b[K" : ""; }

void Tell(const std::string& words) {
  fmt::print(stderr, "{}{}\n", ClearProgress(), fuzz::Printable(words));
}

std::unique_ptr<fuzz::Target> MakeTarget(const fuzz::TargetKind& kind,
                                         const fuzz::Settings& settings, size_t jobs,
                                         std::set<std::string>& warnings) {
  const auto warn = [&warnings](const std::string& words) { Warn(words, warnings); };
  std::unique_ptr<fuzz::Target> target = kind.make(settings, {{Interrupted, warn, Tell}, jobs});
  if (target->info().is_simulated) return target;
  CatchInterrupts();
  // A reader that has gone must not end us before we have cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  return target;
}

fuzz::TraceSink TraceTo(std::FILE* file) {
  return [file](const fuzz::TraceEvent& event) {
    fmt::print(file, "{}\n", fuzz::Printable(FormatEvent(event)));
    std::fflush(file);
  };
}

bool WantsColour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return IsTerminal(STDOUT_FILENO) && (no_colour == nullptr || *no_colour == '\0');
}

}  // namespace unplug::cli
