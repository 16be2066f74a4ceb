// Whatever a client sends, the server answers in whole messages, and is left with no pin and no
// lock.
#include <unistd.h>

#include "engine/server/connection.h"
#include "fuzz/targets/engine/sim_env.h"
namespace unplug::engine {
namespace {

class ScriptedStream final : public Stream {
 public:
  explicit ScriptedStream(std::string_view script) : input_(script, 61) {}
  size_t Read(MutableBytes into) override { return input_.Read(into); }
  void Write(std::string_view bytes) override { written += bytes; }
  std::optional<uid_t> PeerUser() override { return geteuid(); }

  std::string written;

 private:
  MemoryInput input_;
};

void Check(Env& env, std::string_view script) {
  Database database(env, {.geometry = {.wal_segment_bytes = 32 * 1024},
                          .buffers = 16,
                          .background_work = false,
                          .local_buffers = 8,
                          .index_fanout = 4});
  Hooks hooks;
  hooks.push_back(MakeTraceHook([](const std::string&) {}));
  hooks.push_back(MakePingHook());
  hooks.push_back(MakeCrashHook({}));
  Host host(database, std::move(hooks), 1);
  // A standby would otherwise be served for ever.
  host.Drain();
  ScriptedStream client(script);
  Connection connection(host, client);
  for (bool open = connection.Begin(); open;) open = connection.Continue();
  ENGINE_ASSERT(database.CountPins() == 0 && database.CountLocks() == 0 && !database.stopped());

  // Each refusal of encryption is a lone N.
  ScriptedStream answers(
      std::string_view(client.written)
          .substr(std::min(client.written.find_first_not_of('N'), client.written.size())));
  Wire wire(answers);
  for (Message message; wire.Read(message);) ENGINE_ASSERT(message.type != '\0');
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static faults::FiberPool fibers;
  faults::Machine machine(fibers, faults::DiskState(faults::kPosix));
  const std::optional<faults::Failure> failure = machine.scheduler.Run([&] {
    fuzz::SimEnv env(machine, {});
    Check(env, AsText({data, size}));
  });
  if (failure) throw AssertionFailure(failure->message);
  return 0;
}

}  // namespace unplug::engine
