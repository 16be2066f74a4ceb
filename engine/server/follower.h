// Keeps a standby connected to its primary.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "engine/server/socket.h"
#include "engine/session/database.h"

namespace unplug::engine {

using Log = std::function<void(const std::string&)>;

// Works in a thread of its own, and connects again whenever the link breaks. It seeds `env` if
// `database` is null, and else follows until the standby is promoted.
class Follower {
 public:
  Follower(Address primary, std::chrono::milliseconds stall_limit, Env& env, Database* database,
           Log log);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;
  ~Follower();

  // Whether its work has ended. Throws what has ended its work, if that was an error.
  bool Done();

 private:
  void Run();
  // Connects to the primary, and returns false if it is to end.
  bool Connect();

  const Address primary_;
  const std::chrono::milliseconds stall_limit_;
  Env& env_;
  Database* const database_;
  const Log log_;
  std::mutex mutex_;  // guards the next five
  std::condition_variable ending_;
  bool ends_ = false;
  bool done_ = false;
  std::exception_ptr failure_;
  std::unique_ptr<Socket> socket_;
  std::jthread thread_;
};

}  // namespace unplug::engine
