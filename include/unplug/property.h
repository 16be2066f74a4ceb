// A crash property: operations, a way to run one, and a way to recover and check.
#pragma once

#include <rapidcheck.h>

#include <functional>
#include <iomanip>
#include <limits>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "unplug/check.h"
#include "unplug/files.h"
#include "unplug/marks.h"
#include "unplug/tasks.h"

namespace unplug {

// How far one operation had got at the crash.
struct Progress {
  // Whether the operation was promised before the crash. If it was not, it may have taken effect or
  // not, in this recovery and in each later one.
  bool promised() const { return promised_at.has_value(); }
  // Whether it was promised before the other began. With several clients, two can overlap.
  bool Precedes(const Progress& other) const {
    return promised_at && *promised_at < other.begun_at;
  }

  // Both count from 0.
  uint32_t life = 0;
  uint32_t client = 0;
  // Moments, which mean only their order. The second is that of its first promise.
  uint64_t begun_at = 0;
  std::optional<uint64_t> promised_at;
  // One for each of its promises.
  std::vector<std::string> notes;
};

template <typename Operation>
struct Attempt : Progress {
  Operation operation;
};

// The operations of all lives so far that had begun by their life's crash, in the order in which
// they began. It is empty at the first start.
template <typename Operation>
using History = std::vector<Attempt<Operation>>;

// A case has the seed and size that drew each operation. One with a text form has its text too,
// which is read once the generator no longer draws that operation. So the text should say all.
template <typename Operation>
concept HasTextForm = std::is_default_constructible_v<Operation> &&
                      requires(std::ostream& out, std::istream& in, Operation& operation) {
                        out << operation;
                        in >> operation;
                      };

namespace detail {

// A property without its types.
struct Functions {
  using Value = std::shared_ptr<const void>;
  using Attempts = std::vector<std::pair<Progress, const void*>>;

  std::function<Value(uint64_t seed, int size)> draw;
  std::function<std::string(const void*)> show;
  // Both are empty without a text form. `read` gives null for bad text.
  std::function<std::string(const void*)> write;
  std::function<Value(const std::string&)> read;
  std::function<std::shared_ptr<void>(Attempts)> recover;
  std::function<void(void* state, const void* operation)> run;
};

template <typename Operation>
void AddTextForm(Functions& functions) {
  functions.write = [](const void* operation) {
    return Words(std::setprecision(std::numeric_limits<double>::max_digits10),
                 *static_cast<const Operation*>(operation));
  };
  functions.read = [](const std::string& text) -> Functions::Value {
    std::istringstream in(text);
    const auto operation = std::make_shared<Operation>();
    char more = 0;
    return (in >> *operation).fail() || in >> more ? nullptr : operation;
  };
}

template <typename Value>
std::string Show(const Value& value) {
  if constexpr (
      requires { value.valueless_by_exception(); } &&
      !requires(std::ostream& out) { out << value; }) {
    return std::visit([](const auto& alternative) { return Show(alternative); }, value);
  } else {
    return rc::toString(value);
  }
}

template <typename Operation>
History<Operation> HistoryOf(Functions::Attempts attempts) {
  History<Operation> history;
  history.reserve(attempts.size());
  for (auto& [progress, operation] : attempts)
    history.push_back({std::move(progress), *static_cast<const Operation*>(operation)});
  return history;
}

}  // namespace detail

class Property {
 public:
  // `recover(const History<Operation>&)` opens the store on the simulated disk, checks it against
  // the history, and returns it, or a reference or a smart pointer to it. It is called for each
  // crash state, and at the start of each life.
  //
  // `run(Store&, const Operation&)` performs one operation, and calls Promise where the store has
  // acknowledged it. If `recover` returns nothing, `run` takes only the operation.
  //
  // Any sequence of operations must be fit to run, since shrinking drops some. The store is
  // destroyed at the end of each life, and crashes strike during that too.
  template <typename Operation, typename Run, typename Recover>
  Property(rc::Gen<Operation> generator, Run run, Recover recover, Options settings = {})
      : options(std::move(settings)) {
    using Store = std::invoke_result_t<const Recover&, const History<Operation>&>;
    functions_.draw = [generator = std::move(generator)](uint64_t seed, int size) {
      return std::make_shared<const Operation>(generator(rc::Random(seed), size).value());
    };
    functions_.show = [](const void* operation) {
      return detail::Show(*static_cast<const Operation*>(operation));
    };
    if constexpr (HasTextForm<Operation>) detail::AddTextForm<Operation>(functions_);
    functions_.recover = [recover = std::move(recover)](
                             detail::Functions::Attempts attempts) -> std::shared_ptr<void> {
      const History<Operation> history = detail::HistoryOf<Operation>(std::move(attempts));
      if constexpr (std::is_void_v<Store>) {
        recover(history);
        return nullptr;
      } else if constexpr (std::is_reference_v<Store>) {
        return {std::shared_ptr<void>(), std::addressof(recover(history))};
      } else {
        // With new, so that the store need not be movable.
        return std::shared_ptr<Store>(new Store(recover(history)));  // NOLINT(*-make-shared)
      }
    };
    functions_.run = [run = std::move(run)]([[maybe_unused]] void* store, const void* operation) {
      const Operation& typed = *static_cast<const Operation*>(operation);
      using Held = std::remove_reference_t<Store>;
      if constexpr (std::is_void_v<Store>) {
        run(typed);
      } else if constexpr (std::is_invocable_v<const Run&, Held&, const Operation&>) {
        std::invoke(run, *static_cast<Held*>(store), typed);
      } else {
        std::invoke(run, **static_cast<Held*>(store), typed);
      }
    };
  }

  Options options;

 private:
  friend class PropertyTarget;
  detail::Functions functions_;
};

}  // namespace unplug
