// What the code under test, or its test, tells the search. All of it works only inside a property's
// functions and their tasks.
#pragma once

#include <functional>
#include <source_location>
#include <sstream>
#include <string>
#include <string_view>

namespace unplug {

// Says that the running operation has been acknowledged: no crash from here on may undo it. The
// note is for the story, and for the function that recovers. Throws std::logic_error outside the
// function that runs an operation.
void Promise(std::string_view note = {});

// Returns a function that makes that promise, for a store that acknowledges through a callback. Any
// task of this life may call it, also after the operation's function has returned.
[[nodiscard]] std::function<void()> PromiseLater(std::string note = {});

// Marks a rare path. A result counts each probe's hits, and the scheduler likes to stall a task
// just after one. Does nothing outside a property.
void Probe(std::string_view name);

// Adds a line to the story.
void Say(std::string_view words);

// Makes a finding of the kind check-failed. It throws something that is no std::exception, and the
// finding stands even if that is caught. Findings with the same `check` count as one.
[[noreturn]] void Fail(std::string_view check, std::string_view particulars = {},
                       std::source_location where = std::source_location::current());

namespace detail {
[[noreturn]] void FailAt(std::string_view check, std::string_view particulars,
                         std::string_view file, int line);

template <typename... Parts>
std::string Words(const Parts&... parts) {
  std::ostringstream words;
  ((words << parts), ...);
  return words.str();
}
}  // namespace detail

}  // namespace unplug

// Fails unless the condition holds. Any further arguments are printed, one after another:
//   UNPLUG_CHECK(store.Get(key) == value, "key ", key, " is lost");
#define UNPLUG_CHECK(condition, ...) \
  ((condition) ? void() : ::unplug::Fail(#condition, ::unplug::detail::Words(__VA_ARGS__)))
