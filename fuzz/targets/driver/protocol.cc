#include "fuzz/targets/driver/protocol.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "faults/model/hash.h"
#include "fuzz/case/text.h"

namespace unplug::fuzz::driver {

using nlohmann::json;

std::string Request::Line() const {
  constexpr std::array kNames = {"write", "read", "action"};
  nlohmann::ordered_json line = {
      {"id", id}, {"client", client}, {"op", kNames.at(static_cast<size_t>(kind))}};
  if (kind == Kind::kAction) line["name"] = action;
  for (const auto& [key, value] : changes) line["changes"][key] = value ? json(*value) : json();
  return line.dump() + '\n';
}

std::string Request::Describe() const {
  constexpr size_t kChangesShown = 3;
  if (kind != Kind::kWrite) return kind == Kind::kRead ? "read" : "action " + action;
  std::vector<std::string> words;
  for (const auto& [key, value] : changes) {
    if (words.size() == kChangesShown) break;
    words.push_back(value ? fmt::format("write {} ({})", key, Counted(value->size(), "byte"))
                          : "delete " + key);
  }
  if (changes.size() > words.size())
    words.push_back(fmt::format("and {} more", changes.size() - words.size()));
  return fmt::to_string(fmt::join(words, ", "));
}

oracle::KeyWrite Request::AsWrite() const {
  oracle::KeyWrite write{fmt::format("request {}", id)};
  for (const auto& [key, value] : changes)
    write.changes[key] = value ? std::optional(faults::Hash(*value)) : std::nullopt;
  return write;
}

ProtocolError::ProtocolError(std::string_view fault, std::string_view line)
    : std::runtime_error(fmt::format("the driver {}:\n  | {}", fault, OneLine(line, 200))) {}

Answer Answer::Parse(const std::string& line) {
  // The parser would go as deep as the line does.
  const auto is_shallow = [&](int depth, json::parse_event_t, const json&) {
    constexpr int kDeepest = 32;
    if (depth > kDeepest) throw ProtocolError("has printed JSON that is nested too deeply", line);
    return true;
  };
  const json object = json::parse(line, is_shallow, /*allow_exceptions=*/false);
  if (!object.is_object())
    throw ProtocolError(
        "has printed a line that is no JSON object; other text belongs on standard error", line);
  // Some encoders cannot leave a field out.
  const auto field = [&](const char* name) -> const json* {
    const auto found = object.find(name);
    return found == object.end() || found->is_null() ? nullptr : &*found;
  };
  if (field("ok") == nullptr || !field("ok")->is_boolean())
    throw ProtocolError("has printed a line whose \"ok\" is not true or false", line);
  Answer answer{.ok = field("ok")->get<bool>()};
  if (const json* id = field("id")) {
    if (!id->is_number_unsigned())
      throw ProtocolError("has printed a line whose \"id\" is not that of a request", line);
    answer.id = id->get<uint64_t>();
  }
  if (const json* error = field("error"))
    answer.error = error->is_string() ? error->get<std::string>() : error->dump();
  if (const json* rows = field("rows")) {
    if (!rows->is_object() || !std::ranges::all_of(*rows, &json::is_string))
      throw ProtocolError("has printed \"rows\" that are no object of texts", line);
    oracle::Values& values = answer.rows.emplace();
    // A damaged store may give any bytes for a key, and findings name it.
    for (const auto& [key, value] : rows->items())
      values[OneLine(key)] = faults::Hash(value.get_ref<const std::string&>());
  }
  return answer;
}

void Answer::RequireFit(const Request& request, std::string_view line) const {
  if (id != request.id)
    throw ProtocolError(fmt::format("has answered request {} with another \"id\"", request.id),
                        line);
  if (ok && request.kind == Request::Kind::kRead && !rows)
    throw ProtocolError("has answered a read with no \"rows\"", line);
}

}  // namespace unplug::fuzz::driver
