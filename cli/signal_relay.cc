#include "cli/signal_relay.h"

#include <sys/signalfd.h>

namespace unplug::cli {
namespace {

// Within this time, the same signal from the same sender is taken for one that went to the group.
constexpr std::chrono::milliseconds kSameMoment{500};

bool IsPending(pid_t process, int signal) {
  const std::vector<uint64_t> masks = faults::Tracee(process).StatusNumbers("ShdPnd", 16);
  return !masks.empty() && (masks[0] >> (signal - 1) & 1) != 0;
}

}  // namespace

SignalRelay::SignalRelay() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
    sigaddset(&signals, signal);
  signals_ = faults::Descriptor(
      faults::Checked(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "watch signals"));
  sigaddset(&signals, SIGPIPE);
  sigprocmask(SIG_BLOCK, &signals, nullptr);
}

void SignalRelay::NoteDelivery(const siginfo_t& signal) {
  deliveries_[signal.si_signo] = {signal.si_pid, std::chrono::steady_clock::now()};
}

void SignalRelay::Relay(faults::PowerSwitch& power) {
  for (signalfd_siginfo info{}; read(descriptor(), &info, sizeof(info)) > 0;) {
    const auto signal = static_cast<int>(info.ssi_signo);
    const auto sender = static_cast<pid_t>(info.ssi_pid);
    // A terminal that hangs up tells only the leader of its session.
    const bool is_from_terminal =
        info.ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
    if (is_from_terminal || power.Records(sender) || IsPending(power.command(), signal)) continue;
    power.Work(std::chrono::milliseconds(1));
    power.Work(std::chrono::milliseconds(0));
    const auto delivery = deliveries_.extract(signal);
    const bool has_come = delivery && delivery.mapped().first == sender &&
                          std::chrono::steady_clock::now() - delivery.mapped().second < kSameMoment;
    if (!has_come && !power.status()) kill(power.command(), signal);
  }
}

}  // namespace unplug::cli
