// Code that sees each client's message before the server does.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/server/wire.h"

namespace unplug::engine {

// Called from every client's task at once.
class MessageHook {
 public:
  enum class Verdict : uint8_t { kPass, kAnswered };

  virtual ~MessageHook() = default;
  // Sees each message first. May change the message, answer it on `wire`, or block it by throwing
  // an Error for the client. After an answered query the server itself says that it is ready for
  // the next.
  virtual Verdict OnMessage(uint32_t client, Message& message, Wire& wire) = 0;
};

// In the order in which they are asked.
using Hooks = std::vector<std::unique_ptr<MessageHook>>;

// Returns the word of a query such as "!ping;", which is "ping". Such a query is never taken for
// SQL.
std::optional<std::string> CommandOf(const Message& message);

// Calls `print` with a line for each message.
std::unique_ptr<MessageHook> MakeTraceHook(std::function<void(const std::string&)> print);
// Answers !ping with pong.
std::unique_ptr<MessageHook> MakePingHook();
// Answers !crash by calling `crash`, and refuses it if that is empty.
std::unique_ptr<MessageHook> MakeCrashHook(std::function<void()> crash);

}  // namespace unplug::engine
