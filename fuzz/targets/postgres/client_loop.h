// Runs clients side by side, each on a fiber, while their server is recorded.
#pragma once

#include "faults/sim/fiber.h"
#include "fuzz/targets/postgres/client.h"

namespace unplug::fuzz::postgres {

// The arguments outlive it. The calls return once all have disconnected, or with the first thing
// that is wrong.
class ClientLoop {
 public:
  ClientLoop(ClientContext& context, faults::FiberPool& fibers)
      : context_(context), fibers_(fibers) {}

  // Has one client do some work of unplug's own.
  std::optional<faults::Failure> RunAlone(const std::function<void(Client&)>& work);
  // The seed is for the clients that the knobs add.
  std::optional<faults::Failure> Perform(const Clients& clients, uint64_t seed);

 private:
  struct ClientFiber;
  using Work = std::function<void(Client& client, size_t index)>;

  std::optional<faults::Failure> RunAll(const std::vector<std::string>& names, const Work& work);
  void RunOne(ClientFiber& running, const std::string& name,
              const std::function<void(Client&)>& work);
  // Returns whether any has had an answer.
  bool ResumeThoseReady(std::span<ClientFiber> running_clients);
  std::optional<faults::Failure> Conclude();

  ClientContext& context_;
  faults::FiberPool& fibers_;
  bool stopping_ = false;
  bool has_lost_client_ = false;
  std::optional<faults::Failure> failure_;
  std::optional<Message> lost_;  // what first ended a connection, if nothing explains that
  std::exception_ptr error_;
};

}  // namespace unplug::fuzz::postgres
