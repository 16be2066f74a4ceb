#include "engine/server/server.h"

#include <algorithm>

namespace unplug::engine {
namespace {

// Beyond the clients: those that are being told that there is no room, and requests to cancel.
constexpr size_t kSpareConnections = 128;

}  // namespace

void Server::Run(const std::function<bool()>& stops) {
  Database& database = host_.database();
  for (auto next_sample = std::chrono::steady_clock::now(); !stops();) {
    if (std::unique_ptr<Socket> socket = listener_.Accept(kSamplePeriod, options_.stall_limit))
      Start(std::move(socket));
    if (const auto now = std::chrono::steady_clock::now(); now >= next_sample) {
      next_sample = now + kSamplePeriod;
      database.env().statistics().Sample();
      threads_.Supervise();
      if (some_ended_.exchange(false)) Reap();
    }
    database.CheckRunning();
    const std::scoped_lock lock(failure_mutex_);
    if (failure_) std::rethrow_exception(failure_);
  }
}

void Server::Start(std::unique_ptr<Socket> socket) {
  if (clients_.size() >= options_.max_clients + kSpareConnections) Reap();
  if (clients_.size() >= options_.max_clients + kSpareConnections) return;
  Client& client = clients_.emplace_back(std::move(socket));
  client.connection.emplace(host_, *client.socket);
  client.resume = [this, &client] {
    Advance(client, [&] { return client.connection->Continue(); });
  };
  try {
    client.greeter = std::jthread([this, &client] {
      Advance(client, [&] { return client.connection->Begin([&] { client.follows = true; }); });
    });
  } catch (const std::system_error&) {
    // The machine has no thread left for it.
    clients_.pop_back();
  }
}

void Server::Advance(Client& client, const std::function<bool()>& step) {
  try {
    if (step() && threads_.RunWhenReadable(client.socket->descriptor(), client.resume)) return;
  } catch (...) {
    const std::scoped_lock lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
  client.connection.reset();
  client.socket->Cut();
  client.ended = true;
  some_ended_ = true;
}

void Server::Reap() {
  clients_.remove_if([](const Client& client) { return client.ended.load(); });
}

Server::~Server() {
  // Again and again, since a client may begin one more statement after it was cancelled.
  for (Reap();
       !std::ranges::all_of(clients_, [](const Client& client) { return client.follows.load(); });
       Reap()) {
    for (Client& client : clients_) {
      if (!client.follows) client.socket->Cut();
    }
    host_.CancelAll();
    threads_.Supervise();
    std::this_thread::sleep_for(kSamplePeriod);
  }
  try {
    host_.database().FlushWal();
  } catch (const Error&) {
    // The engine has stopped, which whoever closes it hears of.
    for (Client& client : clients_) client.socket->Cut();
  }
  host_.Drain();
}

}  // namespace unplug::engine
