#include "engine/server/hooks.h"

#include "engine/server/results.h"

namespace unplug::engine {
namespace {

using Verdict = MessageHook::Verdict;

template <typename Function>
std::unique_ptr<MessageHook> HookOf(Function function) {
  struct Hook final : MessageHook {
    explicit Hook(Function body) : call(std::move(body)) {}
    Verdict OnMessage(uint32_t client, Message& message, Wire& wire) override {
      return call(client, message, wire);
    }
    Function call;
  };
  return std::make_unique<Hook>(std::move(function));
}

// Returns the start of the bytes as text that fits on one line and is harmless to a terminal.
std::string Printable(std::string_view bytes) {
  constexpr size_t kMaxBytes = 200;
  std::string text;
  for (const char c : bytes.substr(0, kMaxBytes)) {
    text += c >= ' ' && c < '\x7f' ? std::string(1, c)
                                   : fmt::format("\\x{:02x}", static_cast<uint8_t>(c));
  }
  return bytes.size() > kMaxBytes ? text + "..." : text;
}

}  // namespace

std::optional<std::string> CommandOf(const Message& message) {
  constexpr std::string_view kPadding{" \t\r\n;\0", 6};
  const size_t start =
      message.type == 'Q' ? message.body.find_first_not_of(kPadding) : std::string::npos;
  if (start == std::string::npos || message.body[start] != '!') return std::nullopt;
  return Printable(std::string_view(message.body)
                       .substr(start + 1, message.body.find_last_not_of(kPadding) - start));
}

std::unique_ptr<MessageHook> MakeTraceHook(std::function<void(const std::string&)> print) {
  return HookOf([print = std::move(print)](uint32_t client, const Message& message, Wire&) {
    const std::string type = message.type == '\0' ? "start-up" : Printable({&message.type, 1});
    print(fmt::format("client {}: {}, {} bytes: {}", client, type, message.body.size(),
                      Printable(message.body)));
    return Verdict::kPass;
  });
}

std::unique_ptr<MessageHook> MakePingHook() {
  return HookOf([](uint32_t, const Message& message, Wire& wire) {
    if (CommandOf(message) != "ping") return Verdict::kPass;
    const ResultFormat format{{{"ping", Expression::Type::kText}}};
    wire.Send(format.Description());
    wire.Send(format.Encode({Value::Text("pong")}));
    wire.Send(Message{'C'}.Text("SELECT 1"));
    return Verdict::kAnswered;
  });
}

std::unique_ptr<MessageHook> MakeCrashHook(std::function<void()> crash) {
  return HookOf([crash = std::move(crash)](uint32_t, const Message& message, Wire&) {
    if (CommandOf(message) != "crash") return Verdict::kPass;
    if (!crash)
      throw Error(ErrorCode::kForbidden,
                  "!crash needs a server that was started with --allow-crash");
    crash();
    return Verdict::kAnswered;
  });
}

}  // namespace unplug::engine
