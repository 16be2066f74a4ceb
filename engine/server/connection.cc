#include "engine/server/connection.h"

#include <sstream>

#include "engine/server/replication.h"

namespace unplug::engine {
namespace {

constexpr int64_t kCancelRequest = 80877102;
constexpr int64_t kSslRequest = 80877103;
constexpr int64_t kGssRequest = 80877104;
constexpr int kMaxRequests = 3;

using Options = std::vector<std::pair<std::string, std::string>>;

// Adds the settings of a command line, such as "-c work_mem=1MB".
void AddCommandLine(const std::string& line, Options& options) {
  std::istringstream words(line);
  for (std::string word; words >> word;) {
    if (word == "-c") continue;
    const size_t start = word.starts_with("-c") || word.starts_with("--") ? 2 : 0;
    const size_t equals = word.find('=');
    if (equals == std::string::npos || equals < start)
      throw Error(ErrorCode::kSyntax, "options must have the form -c name=value");
    options.emplace_back(word.substr(start, equals - start), word.substr(equals + 1));
  }
}

Options ReadOptions(Fields& fields, int64_t version, Wire& wire) {
  if (version >> 16 != kProtocol3 >> 16)
    throw Error(ErrorCode::kUnsupported, "the server speaks protocol 3, and not {}", version >> 16);
  Options options;
  std::vector<std::string> unknown;
  for (std::string name = fields.Text(); !name.empty(); name = fields.Text()) {
    std::string value = fields.Text();
    if (name.starts_with("_pq_.")) {
      unknown.push_back(name);
    } else if (name == "options") {
      AddCommandLine(value, options);
    } else if (name != "user" && name != "database") {
      options.emplace_back(name, std::move(value));
    }
  }
  fields.End();
  if (version != kProtocol3 || !unknown.empty()) {
    Message negotiation{'v'};
    negotiation.Int32(kProtocol3).Int32(std::ssize(unknown));
    for (const std::string& name : unknown) negotiation.Text(name);
    wire.Send(negotiation);
  }
  return options;
}

}  // namespace

bool Connection::Greet(const std::function<void()>& on_following) {
  const uint32_t client = host_.NumberClient();
  Message message;
  for (int request = 0;
       request < kMaxRequests && wire_.ReadStartup(message) && host_.Offer(client, message, wire_);
       ++request) {
    Fields fields(message);
    const int64_t code = fields.Int32();
    if (code == kSslRequest || code == kGssRequest) {
      wire_.SendRaw("N");
      wire_.Flush();
    } else if (code == kCancelRequest) {
      const auto target = static_cast<uint32_t>(fields.Int32());
      host_.Cancel(target, fields.Int32());
      return false;
    } else if (code == kSeedRequest || code == kFollowRequest) {
      host_.Admit(wire_.stream());
      const Host::ConnectionSlot slot(host_, client, nullptr);
      if (code == kFollowRequest && on_following) on_following();
      ServeStandby(host_, code, fields, wire_);
      return false;
    } else {
      host_.Admit(wire_.stream());
      protocol_.emplace(host_, client, wire_);
      protocol_->Begin(ReadOptions(fields, code, wire_));
      return true;
    }
  }
  return false;
}

bool Connection::EndUnless(const std::function<bool()>& goes_on) {
  std::optional<Message> last_word;
  try {
    bool open = goes_on();
    while (open && wire_.has_unread()) open = protocol_->AnswerNext();
    if (open) return true;
  } catch (const Error& error) {
    last_word = ErrorMessage(error, /*fatal=*/true);
  }
  // First, so that a client that takes no more holds no lock meanwhile.
  protocol_.reset();
  try {
    if (last_word) wire_.Send(*last_word);
    wire_.Flush();
  } catch (const Error&) {
    // There is nobody left to tell.
    return false;
  }
  return false;
}

bool Connection::Begin(const std::function<void()>& on_following) {
  return EndUnless([&] { return Greet(on_following); });
}

bool Connection::Continue() {
  return EndUnless([&] { return protocol_->AnswerNext(); });
}

}  // namespace unplug::engine
