#include "fuzz/targets/property/property_target.h"

#include <fmt/core.h>

#include "fuzz/case/case_file.h"
#include "fuzz/case/text.h"
#include "fuzz/case/user_input.h"
#include "fuzz/targets/property/property_trial.h"

namespace unplug {
namespace {

constexpr uint32_t kMaxSize = rc::kNominalSize;
constexpr size_t kSizeArgument = 0;
constexpr size_t kSeedArgument = fuzz::kSizedArguments;

void RequireCount(const char* option, uint32_t count, uint32_t most) {
  fuzz::ParseCount(std::to_string(count), fmt::format("the option {}", option), most);
}

}  // namespace

fuzz::FaultLimits LimitsOf(const Options& options) {
  return {fuzz::ParseFaults(options.faults, "the option faults"),
          &fuzz::ParseProfile(options.filesystem, "the option filesystem")};
}

PropertyTarget::PropertyTarget(Property property, bool watchdog)
    : Target({.operations = {fuzz::kDrawnOperation},
              .probes = property.options.probes,
              .is_trusted = false}),
      property_(std::move(property)),
      watchdog_(watchdog) {
  RequireCount("clients", options().clients, fuzz::kMaxCaseClients);
  RequireCount("operations", options().operations, fuzz::kMaxCaseItems);
  RequireCount("lives", options().lives, fuzz::kMaxCaseLives);
  if (!(options().hang_after >= std::chrono::milliseconds(1)))
    throw fuzz::BadInput("the option hang_after must be at least a millisecond");
}

void PropertyTarget::Validate(const fuzz::Run& run) const {
  if (run.lives.size() > options().lives)
    throw fuzz::BadCase(fmt::format("it has more lives than the option's {}", options().lives));
  for (const fuzz::Life& life : run.lives) {
    if (life.clients.size() > options().clients)
      throw fuzz::BadCase(
          fmt::format("it has more clients than the option's {}", options().clients));
    for (const std::vector<fuzz::Operation>& client : life.clients) {
      for (const fuzz::Operation& operation : client) {
        if (!Generates(operation))
          throw fuzz::BadCase(fmt::format("an operation's size is over {}", kMaxSize));
        ValueOf(operation);
      }
    }
  }
}

fuzz::Workload PropertyTarget::Generate(uint64_t seed, faults::FaultSet /*faults*/) const {
  faults::Random random(seed);
  // Small sizes give few distinct values, so that operations meet each other's data.
  const uint32_t size = random.Pick(std::array{4U, 20U, kMaxSize, kMaxSize});
  fuzz::Workload workload;
  workload.lives.resize(random.Between(1, options().lives));
  for (fuzz::Clients& clients : workload.lives) {
    clients.resize(random.Between(std::min(options().clients, 2U), options().clients));
    for (uint64_t i = 0, count = random.Between(1, options().operations); i < count; ++i) {
      fuzz::Operation& operation = clients[i % clients.size()].emplace_back();
      operation.arguments[kSizeArgument] = static_cast<uint32_t>(random.Between(size / 2, size));
      operation.arguments[kSeedArgument] = static_cast<uint32_t>(random.Next());
      Redraw(operation);
    }
  }
  return workload;
}

bool PropertyTarget::Generates(const fuzz::Operation& operation) const {
  return operation.arguments[kSizeArgument] <= kMaxSize;
}

void PropertyTarget::Redraw(fuzz::Operation& operation) const {
  operation.text.clear();
  if (!functions().write || !Generates(operation)) return;
  std::string text = functions().write(ValueOf(operation).get());
  const detail::Functions::Value read = functions().read(text);
  if (read && functions().write(read.get()) == text) operation.text = std::move(text);
}

detail::Functions::Value PropertyTarget::ValueOf(const fuzz::Operation& operation) const {
  try {
    detail::Functions::Value drawn = functions().draw(
        operation.arguments[kSeedArgument], static_cast<int>(operation.arguments[kSizeArgument]));
    // The text may have left something out.
    if (operation.text.empty() ||
        (functions().write && functions().write(drawn.get()) == operation.text))
      return drawn;
  } catch (const std::exception& error) {
    if (operation.text.empty())
      throw fuzz::BadCase(fmt::format("the generator of operations fails: {}", error.what()));
  }
  detail::Functions::Value value = functions().read ? functions().read(operation.text) : nullptr;
  if (value) return value;
  throw fuzz::BadCase(
      fmt::format("operator>> does not read the operation {}", fuzz::OneLine(operation.text, 200)));
}

std::unique_ptr<fuzz::Trial> PropertyTarget::Start(const fuzz::Run& run,
                                                   const fuzz::TrialContext& context) const {
  return std::make_unique<PropertyTrial>(*this, run, context);
}

}  // namespace unplug
