#include "engine/server/host.h"

#include <unistd.h>

#include <algorithm>

namespace unplug::engine {

Host::ConnectionSlot::ConnectionSlot(Host& host, uint32_t client, Session* session)
    : host_(host),
      client_(client),
      session_(session),
      secret_(static_cast<int32_t>(host.database_.env().Random())) {
  const LatchGuard guard(host.latch_);
  if (host.slots_.read().size() >= host.max_clients_) {
    throw Error(ErrorCode::kTooManyClients,
                "sorry, too many clients already; the limit is {}, and --max-clients raises it",
                host.max_clients_);
  }
  host.slots_.write()[client] = this;
}

Host::ConnectionSlot::~ConnectionSlot() {
  const LatchGuard guard(host_.latch_);
  host_.slots_.write().erase(client_);
}

void Host::Admit(Stream& stream) const {
  const std::optional<uid_t> user = stream.PeerUser();
  if (!user)
    throw Error(
        ErrorCode::kNotAdmitted,
        "the kernel does not tell the server whose connection this is; start it with --socket-dir");
  if (user != geteuid() && !guests_.contains(*user))
    throw Error(ErrorCode::kNotAdmitted,
                "the server lets in only its own user; start it with --allow-user {}", *user);
}

bool Host::Offer(uint32_t client, Message& message, Wire& wire) const {
  return std::ranges::all_of(hooks_, [&](const auto& hook) {
    return hook->OnMessage(client, message, wire) == MessageHook::Verdict::kPass;
  });
}

void Host::Cancel(uint32_t client, int64_t secret) {
  const LatchGuard guard(latch_, LatchMode::kShared);
  const auto slot = slots_.read().find(client);
  if (slot != slots_.read().end() && slot->second->secret_ == secret &&
      slot->second->session_ != nullptr)
    slot->second->session_->Cancel();
}

void Host::CancelAll() {
  const LatchGuard guard(latch_, LatchMode::kShared);
  for (const auto& [client, slot] : slots_.read()) {
    if (slot->session_ != nullptr) slot->session_->Cancel();
  }
}

}  // namespace unplug::engine
