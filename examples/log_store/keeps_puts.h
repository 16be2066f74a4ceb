#pragma once

#include <unplug/property.h>

#include <set>

#include "log_store.h"

using Put = std::pair<int, std::string>;

inline void RunPut(LogStore& store, const Put& put) {
  store.Put(put.first, put.second);
  unplug::Promise();
}

inline LogStore Recover(const unplug::History<Put>& history) {
  // A key has its last promised value, or that of a later put which a crash cut short.
  std::map<int, std::set<std::optional<std::string>>> allowed;
  for (const unplug::Attempt<Put>& put : history) {
    const auto& [key, value] = put.operation;
    if (!allowed.contains(key)) allowed[key] = {std::nullopt};
    if (put.promised()) allowed[key].clear();
    allowed[key].insert(value);
  }
  LogStore store;
  for (const auto& [key, values] : allowed)
    UNPLUG_CHECK(values.contains(store.Get(key)), "key ", key, " has lost its value");
  return store;
}

inline unplug::Property KeepsPuts() {
  return {rc::gen::pair(rc::gen::inRange(0, 10), rc::gen::string<std::string>()), RunPut, Recover};
}
