// Converts structures from and to JSON, for a stored file or a message between processes.
//
// A structure takes part through a function that lists its fields with their keys, in the namespace
// of Wide:
//
//   void ListFields(auto& field, Point& point) { field("x", point.x); field("y", point.y); }
#pragma once

#include <chrono>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace unplug::fuzz {

// A number of 64 bits that is stored as text, since many JSON tools would round it.
struct Wide {
  uint64_t& number;
};

class FieldWriter {
 public:
  template <typename T>
  static nlohmann::json ToJson(const T& value) {
    if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (std::is_same_v<T, Wide>) {
      return std::to_string(value.number);
    } else if constexpr (requires { typename T::period; }) {
      return value.count();
    } else if constexpr (requires { value.has_value(); }) {
      return value ? ToJson(*value) : nlohmann::json();
    } else if constexpr (requires { typename T::mapped_type; }) {
      FieldWriter writer;
      for (const auto& [key, item] : value) writer(key, item);
      return std::move(writer.object_);
    } else if constexpr (requires { value.begin(); }) {
      nlohmann::json items = nlohmann::json::array();
      for (const auto& item : value) items.push_back(ToJson(item));
      return items;
    } else {
      FieldWriter writer;
      ListFields(writer, const_cast<T&>(value));
      return std::move(writer.object_);
    }
  }

  void operator()(const std::string& key, const auto& value) { object_[key] = ToJson(value); }

 private:
  nlohmann::json object_ = nlohmann::json::object();
};

// Throws nlohmann::json::exception for a field that is missing, or of another type.
class FieldReader {
 public:
  template <typename T>
  static T FromJson(const nlohmann::json& json) {
    T value{};
    if constexpr (std::is_scalar_v<T> || std::is_same_v<T, std::string>) {
      json.get_to(value);
    } else if constexpr (requires { typename T::period; }) {
      value = T(json.get<typename T::rep>());
    } else if constexpr (requires { value.has_value(); }) {
      if (!json.is_null()) value = FromJson<typename T::value_type>(json);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (const auto& [key, item] : json.get_ref<const nlohmann::json::object_t&>())
        value[key] = FromJson<typename T::mapped_type>(item);
    } else if constexpr (requires { value.begin(); }) {
      for (const nlohmann::json& item : json.get_ref<const nlohmann::json::array_t&>())
        value.insert(value.end(), FromJson<typename T::value_type>(item));
    } else {
      const FieldReader reader(json);
      ListFields(reader, value);
    }
    return value;
  }

  template <typename T>
  void operator()(const char* key, T& value) const {
    value = FromJson<T>(object_.at(key));
  }
  void operator()(const char* key, Wide wide) const {
    nlohmann::json::parse(FromJson<std::string>(object_.at(key))).get_to(wide.number);
  }

 private:
  explicit FieldReader(const nlohmann::json& object) : object_(object) {}

  const nlohmann::json& object_;
};

// These two are for messages. CBOR, unlike JSON's text, carries any bytes.
std::string ToCbor(const auto& value) {
  std::string bytes;
  nlohmann::json::to_cbor(FieldWriter::ToJson(value), bytes);
  return bytes;
}

template <typename T>
T FromCbor(std::string_view bytes) {
  return FieldReader::FromJson<T>(nlohmann::json::from_cbor(bytes));
}

}  // namespace unplug::fuzz
