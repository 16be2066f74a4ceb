#include "fuzz/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "fuzz/cli/interrupt.h"
#include "fuzz/core/report/report.h"
#include "fuzz/core/report/words.h"

namespace unplug::cli {
namespace {

bool IsTerminal(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

std::function<void(const fuzz::Summary&)> ProgressMeter(double seconds_so_far) {
  return [live = IsTerminal(STDERR_FILENO),
          shown_at = seconds_so_far](const fuzz::Summary& so_far) mutable {
    const double plain_interval = so_far.seconds < 120 ? 10 : 60;
    if (so_far.seconds - shown_at < (live ? 0.2 : plain_interval)) return;
    shown_at = so_far.seconds;
    fmt::print(stderr, "{}{}{}", live ? "\r" : "", fuzz::ProgressLine(so_far),
               live ? "\x1b[K" : "\n");
  };
}

fuzz::Summary RunWithProgress(const fuzz::Target& target, fuzz::CampaignOptions options) {
  const auto meter = ProgressMeter(options.resumed ? options.resumed->seconds : 0);
  options.progress = [&, inner = options.progress](const fuzz::Summary& so_far) {
    meter(so_far);
    return inner(so_far) && !Interrupted();
  };
  fuzz::Summary summary = fuzz::RunCampaign(target, options);
  std::fputs(ClearProgress(), stderr);
  return summary;
}

const char* ClearProgress() { return IsTerminal(STDERR_FILENO) ? "\r\x1b[K" : ""; }

void Tell(const std::string& words) {
  fmt::print(stderr, "{}{}\n", ClearProgress(), fuzz::Printable(words));
}

fuzz::Monitor TerminalMonitor() {
  CatchInterrupts();
  // A reader that has gone must not end us before we have cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  return {Interrupted, [](const std::string& words) { Tell("warning: " + words); }, Tell};
}

bool WantsColour() {
  const char* no_colour = std::getenv("NO_COLOR");
  return IsTerminal(STDOUT_FILENO) && (no_colour == nullptr || *no_colour == '\0');
}

}  // namespace unplug::cli
