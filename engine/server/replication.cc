#include "engine/server/replication.h"

#include "engine/storage/control_file.h"

namespace unplug::engine {
namespace {

constexpr uint64_t kMaxWalMessageBytes = uint64_t{1} << 20;
constexpr uint64_t kHeartbeatUs = 200'000;

class SeedSender final : public SeedSink {
 public:
  explicit SeedSender(Wire& wire) : wire_(wire) {}
  void Put(const std::string& path, uint64_t offset, Bytes bytes) override {
    wire_.Send(Message{'f'}.Text(path).Int64(static_cast<int64_t>(offset)).Raw(AsText(bytes)));
  }
  void Finish(const Control& control) override {
    wire_.Send(Message{'k'}.Raw(AsText(BytesOf(control))));
  }

 private:
  Wire& wire_;
};

[[noreturn]] void ThrowRefusal(const Message& message) {
  std::map<char, std::string> parts;
  Fields fields(message);
  for (char key = fields.Byte(); key != '\0'; key = fields.Byte()) parts[key] = fields.Text();
  // Class 55 and 58P01 are about this standby, 0A comes from a server that is not ours, and XX from
  // a damaged one.
  const std::string group = parts['C'].substr(0, 2);
  const bool lasting = group == "55" || group == "0A" || group == "XX" || parts['C'] == "58P01";
  throw Error(lasting ? ErrorCode::kWrongState : ErrorCode::kLinkDown, "the primary refuses: {}",
              parts['M']);
}

void Receive(Wire& wire, std::string_view types, Message& message) {
  if (!wire.Read(message))
    throw Error(ErrorCode::kLinkDown, "the primary has closed the connection");
  if (message.type == 'E') ThrowRefusal(message);
  if (types.find(message.type) == std::string_view::npos)
    throw Error(ErrorCode::kProtocol, "that is no unplug engine");
}

}  // namespace

void ServeStandby(Host& host, int64_t request, Fields& fields, Wire& wire) {
  if (const int64_t version = fields.Int32(); version != kFormatVersion) {
    throw Error(ErrorCode::kWrongState, "it has format version {}, and the standby {}",
                kFormatVersion, version);
  }
  if (request == kSeedRequest) {
    SeedSender sender(wire);
    return host.database().SendSeed(sender);
  }
  const auto lineage = static_cast<uint32_t>(fields.Int32());
  const std::unique_ptr<WalSender> sender =
      host.database().StartSending(lineage, static_cast<Lsn>(fields.Int64()));
  for (bool done = false; !done;) {
    const bool draining = host.draining();
    const ByteBuffer bytes = sender->Next(kMaxWalMessageBytes, draining ? 0 : kHeartbeatUs);
    wire.Send(Message{'w'}.Raw(AsText(bytes)));
    wire.Flush();
    done = draining && bytes.empty();
  }
}

void SeedFrom(Stream& primary, Env& env) {
  Wire wire(primary);
  wire.Send(Message().Int32(kSeedRequest).Int32(kFormatVersion));
  wire.Flush();
  Message message;
  // The primary takes a checkpoint first.
  primary.AwaitData();
  Receive(wire, "f", message);
  SeedWriter writer(env);
  for (; message.type == 'f'; Receive(wire, "fk", message)) {
    Fields fields(message);
    const std::string path = fields.Text();
    const auto offset = static_cast<uint64_t>(fields.Int64());
    writer.Put(path, offset, AsBytes(fields.Rest()));
  }
  // That of a primary of an earlier release is shorter.
  const size_t length = message.body.size();
  message.body.resize(sizeof(Control));
  const auto control = Load<Control>(AsBytes(message.body));
  if (!IsKnownVersion(control.version) || length != ControlBytes(control.version) ||
      !IsValid(control.geometry))
    throw Error(ErrorCode::kProtocol,
                "the primary's control file is malformed, or of a later release");
  writer.Finish(control);
}

void Follow(Stream& primary, Database& database, const std::function<void()>& on_message) {
  Standby* standby = database.standby();
  if (standby == nullptr) return;
  try {
    // It asks for no more until it has room for what it holds.
    standby->Receive({});
    Wire wire(primary);
    wire.Send(Message()
                  .Int32(kFollowRequest)
                  .Int32(kFormatVersion)
                  .Int32(database.lineage())
                  .Int64(static_cast<int64_t>(Raw(standby->received()))));
    wire.Flush();
    for (Message message;;) {
      Receive(wire, "w", message);
      standby->Receive(AsBytes(message.body));
      on_message();
    }
  } catch (const Error&) {
    if (!standby->promoted()) throw;
  }
}

}  // namespace unplug::engine
