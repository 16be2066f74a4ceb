// The loop over a client's messages, and simple queries.
#include "engine/server/protocol_session.h"

namespace unplug::engine {

ProtocolSession::ProtocolSession(Host& host, uint32_t client, Wire& wire)
    : host_(host),
      client_(client),
      wire_(wire),
      interpreter_(host.database(), *this),
      slot_(host, client, &interpreter_.session()) {}

void ProtocolSession::Begin(const std::vector<std::pair<std::string, std::string>>& settings) {
  for (const auto& [name, value] : settings) interpreter_.settings().Set(name, value);
  wire_.Send(Message{'R'}.Int32(0));
  for (const char* name : {"server_version", "server_encoding", "client_encoding",
                           "standard_conforming_strings", "application_name"}) {
    wire_.Send(Message{'S'}.Text(name).Text(interpreter_.settings().Show(name)));
  }
  wire_.Send(Message{'S'}.Text("integer_datetimes").Text("on"));
  wire_.Send(Message{'S'}.Text("DateStyle").Text(kDateStyle));
  wire_.Send(Message{'K'}.Int32(client_).Int32(slot_.secret()));
  SendReady();
}

bool ProtocolSession::AnswerNext() {
  if (!wire_.Read(message_)) return false;
  constexpr std::string_view kKnownTypes = "QPBDECHSXdcf";
  const bool known = kKnownTypes.find(message_.type) != std::string_view::npos;
  const auto ends_batch = [&] { return message_.type == 'Q' || message_.type == 'S'; };
  try {
    if (host_.Offer(client_, message_, wire_)) {
      if (message_.type == 'X') return false;
      if (!known) {
        throw Error(ErrorCode::kProtocol, "invalid frontend message type {}",
                    static_cast<uint8_t>(message_.type));
      }
      if (skipping_ && message_.type != 'S') return true;
      Handle(message_);
    }
  } catch (const Error& error) {
    interpreter_.Fail();
    portals_.clear();
    if (!known || wire_.broken() || error.code() == ErrorCode::kStopped) throw;
    wire_.Send(ErrorMessage(error, /*fatal=*/false));
    skipping_ = true;
    if (!ends_batch()) wire_.Flush();
  }
  if (ends_batch()) SendReady();
  return true;
}

void ProtocolSession::Handle(const Message& message) {
  Fields fields(message);
  switch (message.type) {
    case 'Q': {
      if (const std::optional<std::string> command = CommandOf(message)) {
        throw Error(ErrorCode::kNoSuchObject, "no hook answers !{}; there are !ping and !crash",
                    *command);
      }
      const std::string text = fields.Text();
      fields.End();
      return RunQuery(text);
    }
    case 'P':
      return Parse(fields);
    case 'B':
      return Bind(fields);
    case 'D':
      return Describe(fields);
    case 'E':
      return Execute(fields);
    case 'C':
      return Close(fields);
    case 'H':
      return wire_.Flush();
    case 'S':
      return interpreter_.EndBatch();
    default:
      // What a client still sends of a COPY that has failed.
      return;
  }
}

void ProtocolSession::SendReady() {
  skipping_ = false;
  ForgetPortalsOutsideTransaction();
  for (const auto& [name, value] : interpreter_.settings().TakeReports())
    wire_.Send(Message{'S'}.Text(name).Text(value));
  wire_.Send(Message{'Z'}.Byte("ITE"[Raw(interpreter_.state())]));
  wire_.Flush();
}

void ProtocolSession::ForgetPortalsOutsideTransaction() {
  if (!interpreter_.in_transaction()) portals_.clear();
  if (portals_.empty()) held_bytes_ = 0;
}

void ProtocolSession::RunQuery(const std::string& text) {
  interpreter_.session().Resume();
  prepared_.erase("");
  const Statement statements(text, Statement::Count::kAny);
  Parameters none;
  portal_ = nullptr;
  for (size_t i = 0; i < statements.size(); ++i) {
    const std::string tag = RunStatement(statements, i, none);
    // A commit that fails must not follow the news of success.
    if (i + 1 == statements.size()) interpreter_.EndBatch();
    wire_.Send(Message{'C'}.Text(tag));
  }
  if (statements.size() == 0) wire_.Send({'I'});
}

std::string ProtocolSession::RunStatement(const Statement& statements, size_t index,
                                          Parameters& parameters) {
  if (const SqlNode& root = *statements.root(index);
      root.node_case == PG_QUERY__NODE__NODE_DEALLOCATE_STMT) {
    const std::string name = root.deallocate_stmt->name;
    Deallocate(name);
    return name.empty() ? "DEALLOCATE ALL" : "DEALLOCATE";
  }
  copying_ = Copying::kNo;
  std::string tag = interpreter_.Run(statements, index, parameters);
  // The data may end before the client says so, and the client can still call the COPY off.
  while (copying_ == Copying::kIn && ReadCopyData()) {
  }
  if (copying_ == Copying::kOut) wire_.Send({'c'});
  return tag;
}

void ProtocolSession::OnColumns(const ResultColumns& columns) {
  if (portal_ == nullptr) {
    simple_format_ = {columns};
    wire_.Send(simple_format_.Description());
  } else if (columns != portal_->format.columns) {
    throw Error(ErrorCode::kUnsupported, "cached plan must not change result type");
  }
}

void ProtocolSession::OnRow(const Row& row) {
  interpreter_.session().CheckNotCancelled();
  if (portal_ == nullptr) return wire_.Send(simple_format_.Encode(row));
  if (rows_left_ > 0) {
    --rows_left_;
    return wire_.Send(portal_->format.Encode(row));
  }
  held_bytes_ +=
      sizeof(Message) + portal_->held.emplace_back(portal_->format.Encode(row)).body.size();
  if (held_bytes_ > kMaxHeldBytes) {
    throw Error(ErrorCode::kLimit,
                "suspended portals may hold {} MiB of rows; fetch all rows at once, or use LIMIT",
                kMaxHeldBytes >> 20);
  }
}

}  // namespace unplug::engine
