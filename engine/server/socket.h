// Connections on loopback and on Unix sockets.
#pragma once

#include <poll.h>

#include <chrono>
#include <memory>
#include <string>

#include "engine/env/descriptor.h"
#include "engine/server/wire.h"

namespace unplug::engine {

struct Address {
  // Reads an address: PORT, localhost:PORT, 127.0.0.1:PORT, DIR, DIR:PORT, or a socket's own path.
  // Throws kBadOption.
  static Address Parse(const std::string& text);
  std::string Describe() const;

  uint16_t port = 5432;
  // If it is set, the port only names the socket in it, as PostgreSQL's clients expect.
  std::string directory;
};

class Socket final : public Stream {
 public:
  Socket(Descriptor descriptor, std::chrono::milliseconds stall_limit);
  // Connects, or throws kLinkDown.
  static std::unique_ptr<Socket> Connect(const Address& address,
                                         std::chrono::milliseconds stall_limit);

  size_t Read(MutableBytes into) override;
  void AwaitData() override { Await(POLLIN, -1); }
  void Write(std::string_view bytes) override;
  std::optional<uid_t> PeerUser() override;
  // Ends the connection. May be called from any thread. Ends the calls in progress, and all later
  // ones.
  void Cut();
  int descriptor() const { return descriptor_.get(); }

 private:
  // Waits for the poll `event`, and returns false if the time runs out first.
  bool Await(int16_t event, int64_t timeout_ms) const;
  // After a call that failed: waits until it is worth repeating, or throws.
  void AwaitRetry(int16_t event) const;

  Descriptor descriptor_;
  const std::chrono::milliseconds stall_limit_;
  std::optional<uid_t> peer_user_;  // once it is known
  bool stalled_ = false;            // in a write, so that another would only wait again
};

// Removes its Unix socket when destroyed. Only its owner can open that, unless it `has_guests`.
class Listener {
 public:
  // Starts to listen. Port 0 takes a free one. Throws kInUse or kBadOption.
  explicit Listener(Address address, bool has_guests = false);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  const Address& address() const { return address_; }
  // Returns the next client, or null if nobody came within the time.
  std::unique_ptr<Socket> Accept(std::chrono::milliseconds time,
                                 std::chrono::milliseconds stall_limit);

 private:
  Address address_;
  Descriptor descriptor_;
};

}  // namespace unplug::engine
