// Runs clients side by side, each on a fiber, while their server is recorded.
#pragma once

#include "faults/fiber.h"
#include "fuzz/targets/postgres/session.h"

namespace unplug::fuzz::postgres {

// The arguments outlive it. Both calls return once all have disconnected, or with the first thing
// that is wrong.
class Chorus {
 public:
  Chorus(Company& company, faults::FiberPool& fibers) : company_(company), fibers_(fibers) {}

  // Creates the tables that these will use.
  std::optional<faults::Failure> Prepare(const Clients& clients);
  std::optional<faults::Failure> Perform(const Clients& clients);

 private:
  struct Voice;
  using Part = std::function<void(class Client& client, size_t index)>;

  std::optional<faults::Failure> Sing(const std::vector<std::string>& names, const Part& part);
  void SingAlone(Voice& voice, const std::string& name, const std::function<void(Client&)>& part);
  // Returns whether any has gone on.
  bool ResumeThoseReady(std::span<Voice> voices);
  std::optional<faults::Failure> Conclude();

  Company& company_;
  faults::FiberPool& fibers_;
  bool stopping_ = false;
  std::optional<faults::Failure> failure_;
  std::optional<Message> lost_;  // what first ended a connection, if nothing explains that
  std::exception_ptr obstacle_;
};

}  // namespace unplug::fuzz::postgres
