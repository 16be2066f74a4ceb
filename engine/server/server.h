// Serves a database to PostgreSQL's clients.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "engine/server/connection.h"
#include "engine/server/socket.h"
#include "engine/server/thread_pool.h"

namespace unplug::engine {

struct ServerOptions {
  uint32_t max_clients = 1024;
  // For a client that stops inside a message or a COPY, or takes no more of a result.
  std::chrono::milliseconds stall_limit{60'000};
  CopyFiles files;
  // The users beside our own who may connect.
  std::set<uid_t> guests;
};

// A connection begins on a thread of its own, so that a request to cancel waits for nobody. A
// standby stays there, and a client goes on with the pool.
class Server {
 public:
  static constexpr std::chrono::milliseconds kSamplePeriod{10};

  Server(Database& database, Listener& listener, Hooks hooks, const ServerOptions& options)
      : listener_(listener),
        options_(options),
        host_(database, std::move(hooks), options.max_clients, options.files, options.guests) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // Rolls back and disconnects the clients, and gives standbys the rest of the WAL.
  ~Server();

  // Accepts clients and samples their waits, until `stops` says so. Throws if the engine stops, or
  // if one of its assertions fails.
  void Run(const std::function<bool()>& stops);

 private:
  struct Client {
    explicit Client(std::unique_ptr<Socket> accepted) : socket(std::move(accepted)) {}
    const std::unique_ptr<Socket> socket;
    std::optional<Connection> connection;
    ThreadPool::Job resume;
    std::atomic<bool> follows{false};
    std::atomic<bool> ended{false};
    std::jthread greeter;
  };

  void Start(std::unique_ptr<Socket> socket);
  // Hands the client to the pool if `step` says that it goes on, and ends it otherwise.
  void Advance(Client& client, const std::function<bool()>& step);
  // Forgets the clients that have ended.
  void Reap();

  Listener& listener_;
  const ServerOptions options_;
  Host host_;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  ThreadPool threads_;
  std::atomic<bool> some_ended_{false};
  std::list<Client> clients_;
};

}  // namespace unplug::engine
