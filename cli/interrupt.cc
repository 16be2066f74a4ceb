#include "cli/interrupt.h"

#include <csignal>

namespace unplug::cli {
namespace {

// A signal handler has nowhere else to put it.
volatile std::sig_atomic_t interrupted = 0;

}  // namespace

void CatchInterrupts() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
  // Unless nohup has asked us to outlive the terminal.
  if (std::signal(SIGHUP, [](int) { interrupted = 1; }) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);
}

bool Interrupted() { return interrupted != 0; }

fuzz::ShrinkBudget ShrinkBudgetOf(std::chrono::duration<double> time) {
  return [time, start = std::chrono::steady_clock::now()](const fuzz::ShrinkProgress& progress) {
    return !Interrupted() &&
           (progress.is_measuring ? time.count() > 0
                                  : std::chrono::steady_clock::now() - start < time);
  };
}

}  // namespace unplug::cli
