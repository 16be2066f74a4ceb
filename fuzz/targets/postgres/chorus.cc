#include "fuzz/targets/postgres/chorus.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/targets/postgres/client.h"
#include "fuzz/targets/program/judge.h"

namespace unplug::fuzz::postgres {
namespace {

using Clock = std::chrono::steady_clock;

// For the postmaster to notice that one of its children has died, and to say why.
constexpr Seconds kTimeToExplain{2};

}  // namespace

struct Chorus::Voice {
  std::unique_ptr<faults::Fiber> fiber;
  // It waits for one of these.
  pollfd wait{-1, 0, 0};
  Clock::time_point until = Clock::time_point::min();
};

std::optional<faults::Failure> Chorus::Prepare(const Clients& clients) {
  return Sing({"set-up"}, [&](Client& client, size_t) { client.Prepare(clients); });
}

std::optional<faults::Failure> Chorus::Perform(const Clients& clients) {
  std::vector<std::string> names;
  while (names.size() < clients.size())
    names.push_back(clients[names.size()].empty() ? ""
                                                  : fmt::format("client {}", names.size() + 1));
  auto& begun = company_.minutes.operations_begun;
  begun.resize(clients.size());
  return Sing(names,
              [&](Client& client, size_t index) { client.Perform(clients[index], begun[index]); });
}

void Chorus::SingAlone(Voice& voice, const std::string& name,
                       const std::function<void(Client&)>& part) {
  const auto suspend = [&](pollfd wait, Clock::time_point until) {
    voice.wait = wait;
    voice.until = until;
    voice.fiber->Suspend();
    if (stopping_) throw faults::Cancelled();
  };
  std::optional<Client> client;
  const auto fail = [&](faults::Failure failure) {
    if (failure_) return;
    failure_ = std::move(failure);
    company_.minutes.failed_statement = client.value().last_statement();
  };
  try {
    try {
      client.emplace(
          company_, name, [&](pollfd wait) { suspend(wait, Clock::time_point::max()); },
          [&](Seconds time) {
            suspend({-1, 0, 0}, Clock::now() + std::chrono::ceil<Clock::duration>(time));
          });
      part(*client);
    } catch (const SqlError& error) {
      const Message& message = error.message();
      company_.server.RefuseShortage(message);
      if (!error.ends_connection()) fail(message.AsFailure(kUnexpectedError, "during the run"));
      const bool explained = message.is_contention() || company_.server.FaultExplains(message);
      if (error.ends_connection() && !explained && !lost_) lost_ = message;
    }
  } catch (const oracle::Violation& violation) {
    fail(violation.failure());
  } catch (const faults::Cancelled&) {
    return;
  } catch (const std::exception&) {
    obstacle_ = std::current_exception();
  }
}

bool Chorus::ResumeThoseReady(std::span<Voice> voices) {
  std::vector<pollfd> waits;
  Seconds longest{0.01};
  for (const Voice& voice : voices) {
    waits.push_back(voice.wait);
    if (voice.until != Clock::time_point::max()) longest = Seconds(0.001);
  }
  company_.server.Work(longest, waits);
  poll(waits.data(), waits.size(), 0);
  bool resumed = false;
  for (size_t index = 0; index < voices.size() && !failure_; ++index) {
    Voice& voice = voices[index];
    if (waits[index].revents == 0 && voice.until > Clock::now()) continue;
    voice.wait.fd = -1;
    voice.until = Clock::time_point::max();
    voice.fiber->Resume();
    resumed = true;
  }
  return resumed;
}

std::optional<faults::Failure> Chorus::Sing(const std::vector<std::string>& names,
                                            const Part& part) {
  stopping_ = false;
  std::vector<Voice> voices;
  voices.reserve(names.size());
  for (size_t index = 0; index < names.size(); ++index) {
    if (names[index].empty()) continue;
    Voice& voice = voices.emplace_back(Voice{fibers_.Take()});
    voice.fiber->Assign([&, index] {
      SingAlone(voice, names[index], [&](Client& client) { part(client, index); });
    });
    voice.fiber->Resume();
  }
  const auto is_done = [](const Voice& voice) { return voice.fiber->idle(); };
  try {
    for (Stopwatch silence; !std::ranges::all_of(voices, is_done) && !failure_ && !obstacle_ &&
                            !company_.server.failure();) {
      if (ResumeThoseReady(voices)) silence = {};
      if (silence.elapsed() > kLongestSilence)
        failure_ = {kHang, "clients",
                    fmt::format("no client has had an answer for {:g} s", kLongestSilence.count())};
    }
  } catch (const std::exception&) {
    obstacle_ = std::current_exception();
  }
  stopping_ = true;
  for (Voice& voice : voices) {
    if (!is_done(voice)) voice.fiber->Resume();
    fibers_.Return(std::move(voice.fiber));
  }
  if (obstacle_) std::rethrow_exception(obstacle_);
  return Conclude();
}

std::optional<faults::Failure> Chorus::Conclude() {
  Server& server = company_.server;
  if (lost_ && !failure_ && !server.has_panicked()) server.Linger(kTimeToExplain);
  if (failure_) return failure_;
  if (server.failure()) return server.failure();
  if (!lost_ || server.has_panicked()) return std::nullopt;
  return lost_->AsFailure(kUnexpectedError, "as a connection ends");
}

}  // namespace unplug::fuzz::postgres
