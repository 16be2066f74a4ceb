// Prepared statements and portals.
#include "engine/copy/value_text.h"
#include "engine/server/protocol_session.h"

namespace unplug::engine {
namespace {

std::string ReadName(Fields& fields) {
  std::string name = fields.Text();
  CheckUtf8(name);
  return name;
}

// Whether the message is about a statement, or else a portal.
bool ReadKind(Fields& fields) {
  const char kind = fields.Byte();
  if (kind != 'S' && kind != 'P')
    throw Error(ErrorCode::kProtocol, "a message names neither a statement nor a portal");
  return kind == 'S';
}

void CheckRoom(size_t count) {
  if (count >= ProtocolSession::kMaxPrepared) {
    throw Error(ErrorCode::kLimit, "a client may have {} prepared statements, and as many portals",
                ProtocolSession::kMaxPrepared);
  }
}

}  // namespace

const std::shared_ptr<const ProtocolSession::Prepared>& ProtocolSession::FindPrepared(
    const std::string& name) const {
  const auto found = prepared_.find(name);
  if (found == prepared_.end())
    throw Error(ErrorCode::kNoSuchStatement, "prepared statement \"{}\" does not exist",
                Excerpt(name));
  return found->second;
}

ProtocolSession::Portal& ProtocolSession::FindPortal(const std::string& name) {
  const auto found = portals_.find(name);
  if (found == portals_.end())
    throw Error(ErrorCode::kNoSuchPortal, "portal \"{}\" does not exist", Excerpt(name));
  return found->second;
}

void ProtocolSession::ForgetPortal(const std::string& name) {
  const auto portal = portals_.extract(name);
  if (!portal) return;
  for (const Message& row : portal.mapped().held) held_bytes_ -= sizeof(Message) + row.body.size();
}

void ProtocolSession::Deallocate(const std::string& name) {
  if (name.empty()) return prepared_.clear();
  FindPrepared(name);
  prepared_.erase(name);
}

void ProtocolSession::Parse(Fields fields) {
  const std::string name = ReadName(fields);
  if (name.empty()) prepared_.erase(name);
  if (prepared_.contains(name))
    throw Error(ErrorCode::kDuplicateStatement, "prepared statement \"{}\" already exists",
                Excerpt(name));
  CheckRoom(prepared_.size());
  Prepared prepared{Statement(fields.Text()), {}, {.bound = false}};
  for (size_t count = fields.Count(); count > 0; --count) {
    prepared.parameters.values.push_back({TypeOfOid(prepared.oids.emplace_back(fields.Int32()))});
  }
  fields.End();
  prepared.columns = interpreter_.Describe(prepared.statement, prepared.parameters);
  prepared.oids.resize(prepared.parameters.values.size());
  for (size_t i = 0; i < prepared.oids.size(); ++i) {
    if (TypeOfOid(prepared.oids[i]) == Expression::Type::kUntyped)
      prepared.oids[i] = OidOf(prepared.parameters.values[i].type);
  }
  prepared_[name] = std::make_shared<const Prepared>(std::move(prepared));
  wire_.Send({'1'});
}

// It looks at no table, so it needs no snapshot.
void ProtocolSession::Bind(Fields fields) {
  const std::string name = ReadName(fields);
  if (name.empty()) ForgetPortal(name);
  if (portals_.contains(name))
    throw Error(ErrorCode::kDuplicatePortal, "portal \"{}\" already exists", Excerpt(name));
  CheckRoom(portals_.size());
  Portal portal{FindPrepared(ReadName(fields))};
  portal.parameters.values = portal.prepared->parameters.values;
  std::vector<Parameter>& values = portal.parameters.values;

  std::vector<bool> binary = ReadFormats(fields);
  if (const size_t count = fields.Count(); count != values.size()) {
    throw Error(ErrorCode::kProtocol,
                "bind message supplies {} parameters, but the statement requires {}", count,
                values.size());
  }
  binary = FormatsFor(values.size(), std::move(binary));
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t length = fields.Int32();
    if (length == -1) continue;
    const std::string_view bytes = fields.Raw(static_cast<size_t>(length));
    values[i].text = binary[i] ? TextOfBinary(bytes, values[i].type) : std::string(bytes);
    CheckUtf8(*values[i].text);
  }
  binary = ReadFormats(fields);
  fields.End();
  if (const std::optional<ResultColumns>& columns = portal.prepared->columns) {
    portal.format = {*columns, FormatsFor(columns->size(), std::move(binary))};
  }
  portals_[name] = std::move(portal);
  wire_.Send({'2'});
}

void ProtocolSession::Describe(Fields fields) {
  const bool of_statement = ReadKind(fields);
  const std::string name = ReadName(fields);
  fields.End();
  if (!of_statement) {
    const Portal& portal = FindPortal(name);
    return wire_.Send(portal.prepared->columns ? portal.format.Description() : Message{'n'});
  }
  const Prepared& prepared = *FindPrepared(name);
  Message types{'t'};
  types.Int16(std::ssize(prepared.oids));
  for (const int64_t oid : prepared.oids) types.Int32(oid);
  wire_.Send(types);
  wire_.Send(prepared.columns ? ResultFormat{*prepared.columns}.Description() : Message{'n'});
}

void ProtocolSession::Execute(Fields fields) {
  Portal& portal = FindPortal(ReadName(fields));
  const int64_t limit = fields.Int32();
  fields.End();
  const Statement& statement = portal.prepared->statement;
  if (statement.size() == 0) return wire_.Send({'I'});
  const uint64_t wanted = rows_left_ = limit > 0 ? static_cast<uint64_t>(limit) : UINT64_MAX;
  const bool first = !portal.tag;
  if (!first && !portal.prepared->columns)
    throw Error(ErrorCode::kWrongState, "the portal has been run already");
  // It runs to its end at once, so that a suspended portal holds no pin.
  if (first) {
    interpreter_.session().Resume();
    portal_ = &portal;
    portal.tag = RunStatement(statement, 0, portal.parameters);
  }
  for (; rows_left_ > 0 && !portal.held.empty(); --rows_left_, portal.held.pop_front()) {
    held_bytes_ -= sizeof(Message) + portal.held.front().body.size();
    wire_.Send(portal.held.front());
  }
  if (rows_left_ == 0) return wire_.Send({'s'});
  wire_.Send(
      Message{'C'}.Text(first ? *portal.tag : fmt::format("SELECT {}", wanted - rows_left_)));
  if (statement.root()->node_case == PG_QUERY__NODE__NODE_TRANSACTION_STMT)
    ForgetPortalsOutsideTransaction();
}

void ProtocolSession::Close(Fields fields) {
  const bool of_statement = ReadKind(fields);
  const std::string name = ReadName(fields);
  fields.End();
  if (of_statement) {
    prepared_.erase(name);
  } else {
    ForgetPortal(name);
  }
  wire_.Send({'3'});
}

}  // namespace unplug::engine
