// What all connections of one server share.
#pragma once

#include <atomic>
#include <map>
#include <set>

#include "engine/server/hooks.h"
#include "engine/session/session.h"

namespace unplug::engine {

// Opens the files that COPY names. Without these, no client can name one.
struct CopyFiles {
  std::function<std::unique_ptr<CopyInput>(const std::string& path)> open_input;
  std::function<std::unique_ptr<CopyOutput>(const std::string& path)> open_output;
};

class Host {
 public:
  // A place among the clients, and the secret with which its work can be cancelled.
  class ConnectionSlot {
   public:
    // Throws kTooManyClients. A standby has no session.
    ConnectionSlot(Host& host, uint32_t client, Session* session);
    ConnectionSlot(const ConnectionSlot&) = delete;
    ConnectionSlot& operator=(const ConnectionSlot&) = delete;
    ~ConnectionSlot();

    int32_t secret() const { return secret_; }

   private:
    friend class Host;
    Host& host_;
    const uint32_t client_;
    Session* const session_;
    const int32_t secret_;
  };

  Host(Database& database, Hooks hooks, uint32_t max_clients, CopyFiles files = {},
       std::set<uid_t> guests = {})
      : database_(database),
        hooks_(std::move(hooks)),
        files_(std::move(files)),
        guests_(std::move(guests)),
        max_clients_(max_clients),
        latch_(database.env()) {}

  Database& database() const { return database_; }
  const CopyFiles& files() const { return files_; }
  // Throws kNotAdmitted unless the other end belongs to our own user, or to a guest.
  void Admit(Stream& stream) const;
  uint32_t NumberClient() { return ++clients_so_far_; }
  // Gives the message to the hooks, and returns false if one has answered it.
  bool Offer(uint32_t client, Message& message, Wire& wire) const;
  // Cancels a client's statement. A wrong secret does nothing.
  void Cancel(uint32_t client, int64_t secret);
  void CancelAll();

  // Tells the server that it is ending. No client will write any more, so standbys can be sent the
  // rest and let go.
  void Drain() { draining_ = true; }
  bool draining() const { return draining_; }

 private:
  Database& database_;
  const Hooks hooks_;
  const CopyFiles files_;
  const std::set<uid_t> guests_;
  const uint32_t max_clients_;
  std::atomic<uint32_t> clients_so_far_{0};
  std::atomic<bool> draining_{false};
  Latch latch_;
  Guarded<std::map<uint32_t, const ConnectionSlot*>> slots_{latch_};
};

}  // namespace unplug::engine
