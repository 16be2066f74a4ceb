#include "fuzz/targets/postgres/client_loop.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/targets/postgres/knobs.h"
#include "fuzz/targets/process/program/program_judge.h"

namespace unplug::fuzz::postgres {
namespace {

using Clock = std::chrono::steady_clock;

// For the postmaster to notice that one of its children has died, and to say why.
constexpr Seconds kTimeToExplain{2};

}  // namespace

struct ClientLoop::ClientFiber {
  std::unique_ptr<faults::Fiber> fiber;
  // It waits for one of these.
  pollfd wait{-1, 0, 0};
  Clock::time_point until = Clock::time_point::min();
};

std::optional<faults::Failure> ClientLoop::RunAlone(const std::function<void(Client&)>& work) {
  return RunAll({"set-up"}, [&](Client& client, size_t) { work(client); });
}

std::optional<faults::Failure> ClientLoop::Perform(const Clients& clients, uint64_t seed) {
  std::vector<std::string> names;
  while (names.size() < clients.size())
    names.push_back(clients[names.size()].empty() ? ""
                                                  : fmt::format("client {}", names.size() + 1));
  auto& begun = context_.log.operations_begun;
  begun.resize(clients.size());
  size_t at_work = clients.size() - std::ranges::count(names, "");
  // These two go on for as long as the others do.
  names.emplace_back(at_work > 0 && context_.knobs.at(kCheckpointRace) != 0 ? "checkpoints" : "");
  names.emplace_back(at_work > 0 && context_.knobs.at(kChurn) != 0 ? "churn" : "");
  // A client that has lost its connection does not count itself out.
  const auto goes_on = [&] { return at_work > 0 && !has_lost_client_; };
  return RunAll(names, [&](Client& client, size_t index) {
    if (index == clients.size()) return client.RaceCheckpoints(goes_on);
    if (index > clients.size()) return client.Churn(seed, goes_on);
    client.Perform(clients[index], begun[index]);
    --at_work;
  });
}

void ClientLoop::RunOne(ClientFiber& running, const std::string& name,
                        const std::function<void(Client&)>& work) {
  const auto suspend = [&](pollfd wait, Clock::time_point until) {
    running.wait = wait;
    running.until = until;
    running.fiber->Suspend();
    if (stopping_) throw faults::Cancelled();
  };
  const auto fail = [&](faults::Failure failure) {
    if (failure_) return;
    failure_ = std::move(failure);
    const std::vector<Statement>& statements = context_.log.statements;
    for (size_t index = 0; index < statements.size(); ++index) {
      if (statements[index].client == name) context_.log.failed_statement = index;
    }
  };
  try {
    try {
      Client client(
          context_, name, [&](pollfd wait) { suspend(wait, Clock::time_point::max()); },
          [&](Seconds time) {
            suspend({-1, 0, 0}, Clock::now() + std::chrono::ceil<Clock::duration>(time));
          });
      work(client);
    } catch (const SqlError& error) {
      const Message& message = error.message();
      has_lost_client_ = true;
      context_.server.RefuseShortage(message);
      const bool after_fault = context_.server.FaultExplains(message);
      if (!error.ends_connection() && !after_fault)
        fail(message.AsFailure(kUnexpectedError, "during the run"));
      const bool explained = message.is_contention() || after_fault;
      if (error.ends_connection() && !explained && !lost_) lost_ = message;
    }
  } catch (const oracle::Violation& violation) {
    fail(violation.failure());
  } catch (const faults::Cancelled&) {
    return;
  } catch (const std::exception&) {
    error_ = std::current_exception();
  }
}

bool ClientLoop::ResumeThoseReady(std::span<ClientFiber> running_clients) {
  std::vector<pollfd> waits;
  Seconds longest{0.01};
  for (const ClientFiber& running : running_clients) {
    waits.push_back(running.wait);
    if (running.until != Clock::time_point::max()) longest = Seconds(0.001);
  }
  context_.server.Work(longest, waits);
  poll(waits.data(), waits.size(), 0);
  bool answered = false;
  for (size_t index = 0; index < running_clients.size() && !failure_; ++index) {
    ClientFiber& running = running_clients[index];
    if (waits[index].revents == 0 && running.until > Clock::now()) continue;
    running.wait.fd = -1;
    running.until = Clock::time_point::max();
    running.fiber->Resume();
    answered = answered || waits[index].revents != 0;
  }
  return answered;
}

std::optional<faults::Failure> ClientLoop::RunAll(const std::vector<std::string>& names,
                                                  const Work& work) {
  stopping_ = false;
  std::vector<ClientFiber> running_clients;
  running_clients.reserve(names.size());
  for (size_t index = 0; index < names.size(); ++index) {
    if (names[index].empty()) continue;
    ClientFiber& running = running_clients.emplace_back(ClientFiber{fibers_.Take()});
    running.fiber->Assign([&, index] {
      RunOne(running, names[index], [&](Client& client) { work(client, index); });
    });
    running.fiber->Resume();
  }
  const auto is_done = [](const ClientFiber& running) { return running.fiber->idle(); };
  try {
    for (Stopwatch silence; !std::ranges::all_of(running_clients, is_done) && !failure_ &&
                            !error_ && !context_.server.failure();) {
      if (ResumeThoseReady(running_clients)) silence = {};
      if (silence.elapsed() > kLongestSilence)
        failure_ = {kHang, "clients",
                    fmt::format("no client has had an answer for {:g} s", kLongestSilence.count())};
    }
  } catch (const std::exception&) {
    error_ = std::current_exception();
  }
  stopping_ = true;
  for (ClientFiber& running : running_clients) {
    if (!is_done(running)) running.fiber->Resume();
    fibers_.Return(std::move(running.fiber));
  }
  if (error_) std::rethrow_exception(error_);
  return Conclude();
}

std::optional<faults::Failure> ClientLoop::Conclude() {
  Server& server = context_.server;
  if (lost_ && !failure_ && !server.has_panicked()) server.Linger(kTimeToExplain);
  if (failure_) return failure_;
  if (server.failure()) return server.failure();
  if (!lost_ || server.has_panicked()) return std::nullopt;
  return lost_->AsFailure(kUnexpectedError, "as a connection ends");
}

}  // namespace unplug::fuzz::postgres
